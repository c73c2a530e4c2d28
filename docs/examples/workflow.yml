# Copy this to .github/workflows/ in your repository. Set the repository variable
# PEERPROOF_REPOSITORY to the OWNER/NAME of your copy of Peerproof, and
# PEERPROOF_REF to the tag or commit to use.
name: Peerproof

on: [push, pull_request]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.PEERPROOF_REPOSITORY }}
          ref: ${{ vars.PEERPROOF_REF }}
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: make dist PLATFORMS=linux/amd64
      - uses: actions/upload-artifact@v4
        with:
          name: peerproof
          path: dist/peerproof-linux-amd64.tar.gz
          overwrite: true

  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: peerproof
      - run: tar -xzf peerproof-linux-amd64.tar.gz
      # Build your program here.
      - name: Check one share of the rules
        run: >-
          peerproof-linux-amd64/peerproof run --target peerproof.yaml
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} --run-id "$GITHUB_SHA"
          --json part-${{ matrix.shard }}.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: part-${{ matrix.shard }}
          path: part-${{ matrix.shard }}.json
          overwrite: true

  # Make this job the required check. It also runs after a shard has failed.
  verdict:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: peerproof
      - uses: actions/download-artifact@v5
        with:
          pattern: part-*
          merge-multiple: true
      - run: tar -xzf peerproof-linux-amd64.tar.gz
      - name: Merge the shards
        run: >-
          peerproof-linux-amd64/peerproof report merge part-*.json
          --json report.json --html report.html --markdown - >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.*
          overwrite: true
