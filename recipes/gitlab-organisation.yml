# Include this after gitlab-ci.yml, to judge by an organisation's policy too.
# The governance project must list this one in its job token allowlist.
wfgov:
  before_script:
    # Outside the checkout, and whole: its history tells what a retired key signed in time.
    - WFGOV_POLICY=$(mktemp -d) && export WFGOV_POLICY
    - >-
      git -c credential.helper='!echo "username=gitlab-ci-token"; echo "password=$CI_JOB_TOKEN"; :'
      clone --quiet "$CI_SERVER_URL/OWNER/governance.git" "$WFGOV_POLICY"
