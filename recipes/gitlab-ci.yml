# Set WFGOV_SOURCE to where wfgov is installed from, such as git+https://HOST/wfgov.git@COMMIT
wfgov:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # -I keeps the checkout, which is the change under review, from being imported.
    - python -I -m pip install --quiet "$WFGOV_SOURCE"
    - wfgov check --fetch --format gitlab=gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
