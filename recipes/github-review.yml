# .github/workflows/wfgov-review.yml: wakes wfgov-rerun.yml when a review is given or dismissed.
# A pull request can edit this file, so it has no permission, and nothing that it writes is read.
name: wfgov review
on:
  pull_request_review:
    types: [submitted, dismissed]
permissions: {}
jobs:
  reviewed:
    runs-on: ubuntu-latest
    steps:
      - run: echo "The wfgov check will run again."
