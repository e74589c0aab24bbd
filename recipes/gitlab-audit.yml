# Audits the repositories in fleet.txt, one URL a line, in four shards, and joins the results.
# Keep it in a private project: the report tells what every audited one holds.
.wfgov-audit:
  image: python:3.13
  variables:
    WFGOV_SOURCE: git+https://HOST/wfgov.git@COMMIT
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  before_script:
    - python -I -m pip install --quiet "$WFGOV_SOURCE"

wfgov-shard:
  extends: .wfgov-audit
  parallel: 4
  script:
    # WFGOV_FLEET_TOKEN (read_repository) must reach every project. Git sends it only to this server.
    - basic=$(printf 'oauth2:%s' "$WFGOV_FLEET_TOKEN" | base64 | tr -d '\n')
    - export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$CI_SERVER_URL/.extraheader"
    - 'export GIT_CONFIG_VALUE_0="Authorization: Basic $basic"'
    - >-
      wfgov audit --from fleet.txt --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --format jsonl --output "$CI_NODE_INDEX.jsonl"
  artifacts:
    when: always
    paths: ["*.jsonl"]

wfgov-report:
  extends: .wfgov-audit
  needs: [wfgov-shard]
  # A repository that cannot be read fails its shard, and is named in the report.
  when: always
  script:
    # Each shard is named, so that a lost one is an error and not a smaller fleet.
    - >-
      wfgov audit --merge 1.jsonl 2.jsonl 3.jsonl 4.jsonl
      --fail-on unapproved,revoked,no-policy --format html --output fleet.html
  artifacts:
    when: always
    paths: [fleet.html]
