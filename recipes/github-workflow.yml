# .github/workflows/wfgov.yml: the check to require.
# pull_request_target runs this file as it is on the default branch, so a pull request cannot edit
# it. That is safe here: wfgov reads the pull request's commit and runs nothing from it.
# A public repository must allow that event in its Actions policy.
name: wfgov
# wfgov-rerun.yml finds a pull request's run by this name.
run-name: >-
  ${{ github.event.pull_request && format('wfgov {0} at {1} into {2}',
  github.event.pull_request.number, github.event.pull_request.head.sha, github.base_ref) || '' }}
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
    # A verdict sticks to the commit. So a new target (edited) is judged again, and a branch that
    # anyone can give a lax policy is never a target. List only protected branches.
    types: [opened, reopened, synchronize, edited]
    branches: [main]
  merge_group:
    branches: [main]
  push:
    branches: [main]
permissions:
  contents: read
  pull-requests: read
jobs:
  # Give this job no `if`: GitHub takes a skipped job for a pass.
  wfgov:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: OWNER/wfgov@COMMIT
        with:
          # Needed only where teams approve.
          forge-token: ${{ secrets.WFGOV_FORGE_TOKEN }}
