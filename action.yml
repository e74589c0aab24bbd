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
    description: Used only to fetch the base from this repository.
    default: ${{ github.token }}
outputs:
  sarif-file:
    description: The findings, for github/codeql-action/upload-sarif.
    value: ${{ steps.check.outputs.sarif-file }}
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
        TOKEN: ${{ inputs.token }}
      run: |
        sarif="$RUNNER_TEMP/wfgov.sarif"
        echo "sarif-file=$sarif" >> "$GITHUB_OUTPUT"
        header="http.$GITHUB_SERVER_URL/.extraheader"
        if [ -n "$TOKEN" ] && ! git config --get "$header" > /dev/null; then
          basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="$header"
          export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $basic"
        fi
        "$RUNNER_TEMP/wfgov-venv/bin/wfgov" check --fetch \
          ${BASE:+--base "$BASE"} ${POLICY:+--policy "$POLICY"} \
          --format text --format github \
          --format "markdown=$GITHUB_STEP_SUMMARY" --format "sarif=$sarif"
