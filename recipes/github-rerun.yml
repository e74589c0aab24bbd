# .github/workflows/wfgov-rerun.yml: runs the check again after a review, with no new push.
# workflow_run runs this file as it is on the default branch. It gives no verdict, checks nothing
# out, and takes from the run that woke it only the commit and branch that GitHub recorded.
name: wfgov rerun
on: # zizmor: ignore[dangerous-triggers]
  workflow_run:
    workflows: [wfgov review]
    types: [completed]
permissions: {}
concurrency: wfgov-rerun-${{ github.event.workflow_run.head_sha }}
jobs:
  rerun:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write
      pull-requests: read
    steps:
      - name: Run the check again
        shell: bash
        env:
          TOKEN: ${{ github.token }}
          COMMIT: ${{ github.event.workflow_run.head_sha }}
          BRANCH: ${{ github.event.workflow_run.head_branch }}
        run: |
          shopt -s inherit_errexit
          api() {
            curl --silent --show-error --fail --retry 3 --header "Authorization: Bearer $TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" "${@:2}"
          }
          # Each item of the list at $1, one a line. $2 is where a page holds them.
          items() {
            for ((page = 1; ; page++)); do
              found=$(api "$1&per_page=100&page=$page" | jq --compact-output "$2 | .[]")
              echo "$found"
              [ "$(wc -l <<< "$found")" -eq 100 ] || break
            done
          }
          # The id of the latest check that has the name $1, among those that $2 selects.
          latest() {
            items "actions/workflows/wfgov.yml/runs?event=pull_request_target&$2" .workflow_runs |
              jq --slurp --arg name "$1" 'map(select(.display_title == $name).id) | max // empty'
          }

          # The event lists no pull request that comes from a fork.
          pulls=$(items "pulls?state=open" . | jq --slurp --raw-output '
            map(select(.head.sha == env.COMMIT)) as $exact
            | if $exact == [] then map(select(.head.ref == env.BRANCH)) else $exact end
            | .[] | "\(.number) \(.head.sha) \(.base.ref) \(.created_at)"')
          failed=0
          while read -r number head target opened && [ -n "$number" ]; do
            name="wfgov $number at $head into $target"
            run=$(latest "$name" "head_sha=$head")
            # A run may be filed under the default branch's commit instead.
            [ -n "$run" ] || run=$(latest "$name" "created=%3E%3D$opened")
            if [ -z "$run" ]; then
              echo "Pull request $number has no check to run again."
              continue
            fi
            # A check that is under way may have read the reviews already.
            while state=$(api "actions/runs/$run" | jq --raw-output .status) &&
              [ "$state" != completed ]; do sleep 10; done
            if ! api "actions/runs/$run/rerun" --request POST; then
              echo "::error::The check did not start. Edit the title of pull request $number to start one."
              failed=1
            fi
          done <<< "$pulls"
          exit "$failed"
