# A merge request can edit this file where it lies in the same project, and so pass the check and
# read its token. To prevent that, keep the project's CI configuration in another project.
wfgov:
  image: python:3.13
  # What other jobs run first may come from the change.
  inherit:
    default: false
  variables:
    WFGOV_SOURCE: git+https://HOST/wfgov.git@COMMIT
  # Limit WFGOV_FORGE_TOKEN (Reporter, read_api) to this environment, and other jobs do not get it.
  environment:
    name: wfgov
    action: verify
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $WFGOV_RETRY == null
  script:
    # -I keeps the checkout, which is the change under review, from being imported.
    - python -I -m pip install --quiet "$WFGOV_SOURCE"
    - wfgov check --fetch --reviews --format text --format gitlab=gl-code-quality-report.json
    # Anyone can give an unprotected target a lax policy, and a new target starts no pipeline.
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ] && [ "$CI_MERGE_REQUEST_TARGET_BRANCH_PROTECTED" != true ]; then
        default="refs/remotes/origin/$CI_DEFAULT_BRANCH"
        git fetch --quiet origin "+refs/heads/$CI_DEFAULT_BRANCH:$default"
        wfgov check --reviews --base "$default"
      fi
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json

# An approval starts no pipeline. In a pipeline schedule that sets WFGOV_RETRY, this retries each
# check that began before an approval was given or withdrawn. It gives no verdict itself.
wfgov-retry:
  image: alpine:3.22
  inherit:
    default: false
  variables:
    GIT_STRATEGY: none
  # Protect WFGOV_RETRY_TOKEN (Developer, api), so that no merge request's pipeline gets it.
  environment:
    name: wfgov-retry
    action: verify
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $WFGOV_RETRY
  script:
    - apk add --quiet curl jq
    - |
      set -eo pipefail
      api() {
        curl --silent --show-error --fail --retry 3 --header "PRIVATE-TOKEN: $WFGOV_RETRY_TOKEN" \
          --request "${2:-GET}" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$1"
      }
      # Each item of a list, one a line.
      items() {
        page=1
        while :; do
          found=$(api "$1&per_page=100&page=$page" | jq --compact-output '.[]') || return
          echo "$found"
          [ "$(echo "$found" | wc -l)" -eq 100 ] || return 0
          page=$((page + 1))
        done
      }
      requests=$(items "merge_requests?state=opened" | jq .iid)
      for request in $requests; do
        # A pipeline in a fork is not this project's to retry.
        pipeline=$(api "merge_requests/$request" |
          jq '.head_pipeline | select(.project_id == (env.CI_PROJECT_ID | tonumber)) | .id')
        [ -n "$pipeline" ] || continue
        reviewed=$(items "merge_requests/$request/notes?sort=desc" | jq --slurp '
          map(select(.system and (.body | test("approv|requested changes"))).created_at) | max')
        jobs=$(items "pipelines/$pipeline/jobs?scope%5B%5D=success&scope%5B%5D=failed" |
          jq --argjson reviewed "$reviewed" 'select(.name == "wfgov" and .started_at < $reviewed).id')
        for job in $jobs; do
          api "jobs/$job/retry" POST > /dev/null
          echo "Retried the check of !$request."
        done
      done
