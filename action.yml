name: wfgov
description: Checks that every agent workflow is approved, by the policy of the target branch
inputs:
  base:
    description: The commit or ref to judge against. By default it follows from the event.
    default: ""
  policy:
    description: An organisation's policy, as a file or a clone of its governance repository.
    default: ""
  token:
    description: Fetches commits from this repository, and reads its reviews.
    default: ${{ github.token }}
  forge-token:
    description: Reads the reviews instead. Teams need one that may read the organisation's members.
    default: ""
outputs:
  sarif-file:
    description: The findings, for github/codeql-action/upload-sarif.
    value: ${{ steps.check.outputs.sarif-file }}
  sarif-ref:
    description: The ref to upload them for. Left out, a pull request's would land on the default branch.
    value: ${{ steps.check.outputs.sarif-ref }}
  sarif-sha:
    description: The commit to upload them for.
    value: ${{ steps.check.outputs.sarif-sha }}
runs:
  using: composite
  steps:
    - name: Install wfgov
      shell: bash
      # Nothing here may import from the checkout, which is the change under review.
      working-directory: ${{ runner.temp }}
      run: |
        python3 -I -m venv wfgov-venv
        wfgov-venv/bin/python -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Check
      id: check
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        POLICY: ${{ inputs.policy }}
        GITHUB_TOKEN: ${{ inputs.token }}
        WFGOV_FORGE_TOKEN: ${{ inputs.forge-token || env.WFGOV_FORGE_TOKEN }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        PULL_TARGET: ${{ github.event.pull_request.base.ref }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        sarif="$RUNNER_TEMP/wfgov.sarif"
        ref=${PULL_NUMBER:+refs/pull/$PULL_NUMBER/head}
        {
          echo "sarif-file=$sarif"
          echo "sarif-ref=${ref:-$GITHUB_REF}"
          echo "sarif-sha=${PULL_HEAD:-$GITHUB_SHA}"
        } >> "$GITHUB_OUTPUT"

        header="http.$GITHUB_SERVER_URL/.extraheader"
        if [ -n "$GITHUB_TOKEN" ] && ! git config --get "$header" > /dev/null; then
          basic=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 | tr -d '\n')
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="$header"
          export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $basic"
        fi

        # The workflow that tells of a dismissed review runs as the pull request has it.
        # One that edits it could stay green after a dismissal, so its reviews do not count.
        reviews=--reviews
        trigger=.github/workflows/wfgov-review.yml
        if [ -n "$PULL_HEAD" ]; then
          target="refs/remotes/origin/$PULL_TARGET"
          deepen=$(git rev-parse --is-shallow-repository | sed -n 's/true/--unshallow/p')
          git fetch --quiet --no-tags --no-recurse-submodules ${deepen:+"$deepen"} \
            origin "$PULL_HEAD" "+refs/heads/$PULL_TARGET:$target"
          for start in $(git merge-base --all "$target" "$PULL_HEAD" || echo "$target"); do
            git diff-tree --quiet -r "$start" "$PULL_HEAD" -- "$trigger" || reviews=
          done
        fi
        if [ -z "$reviews" ]; then
          echo "::notice::Reviews do not count in a pull request that edits $trigger." \
            "If it needs one, move that edit to a pull request of its own."
        fi

        "$RUNNER_TEMP/wfgov-venv/bin/wfgov" check --fetch ${reviews:+"$reviews"} \
          ${BASE:+--base "$BASE"} ${POLICY:+--policy "$POLICY"} \
          --format text --format github \
          --format "markdown=$GITHUB_STEP_SUMMARY" --format "sarif=$sarif"
