# pull_request_target runs this file as it is on the target branch, so a pull request cannot edit
# it. That is safe here: wfgov reads the pull request's commit and runs nothing from it.
name: wfgov
on: # zizmor: ignore[dangerous-triggers]
  pull_request_target:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  wfgov:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: OWNER/wfgov@COMMIT
