# Audits the repositories in fleet.txt, one URL a line, in four shards, and joins the results.
# Keep it in a private repository: the report tells what every audited one holds.
name: wfgov audit
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions: {}
env:
  WFGOV_SOURCE: git+https://HOST/wfgov.git@COMMIT
jobs:
  shard:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: pipx install "$WFGOV_SOURCE"
      - name: Audit
        env:
          # It must be able to read every repository. Git sends it only to this server.
          TOKEN: ${{ secrets.WFGOV_FLEET_TOKEN || github.token }}
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
          export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
          export GIT_CONFIG_VALUE_0="AUTHORIZATION: basic $basic"
          wfgov audit --from fleet.txt --shard "$SHARD/$SHARDS" --format jsonl --output "$SHARD.jsonl"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ matrix.shard }}.jsonl
  report:
    needs: shard
    # A repository that cannot be read fails its shard, and is named in the report.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - run: pipx install "$WFGOV_SOURCE"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          merge-multiple: true
      # Each shard is named, so that a lost one is an error and not a smaller fleet.
      - name: Join
        run: >-
          wfgov audit --merge 1.jsonl 2.jsonl 3.jsonl 4.jsonl
          --fail-on unapproved,revoked,no-policy --format html --output fleet.html
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        if: ${{ !cancelled() }}
        with:
          name: fleet
          path: fleet.html
