# Save as .github/workflows/mcpgate.yml, and set the repository's variables MCPGATE_URL and MCPGATE_REV.
name: mcpgate
on: pull_request

permissions:
  contents: read
  security-events: write

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      # This comes before the checkout, so that no file of the pull request has a say in the build.
      - name: Install mcpgate
        env:
          URL: ${{ vars.MCPGATE_URL }}
          REV: ${{ vars.MCPGATE_REV }}
        run: cargo install --locked --git "$URL" --rev "$REV" mcpgate
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      # HEAD is the pull request merged into its target, so HEAD^1 is the target.
      - name: Scan
        id: scan
        run: |
          mcpgate scan --base 'HEAD^1' --format sarif > "$RUNNER_TEMP/mcpgate.sarif" || true
          # The runner takes some printed text for its own commands, and the report quotes the pull request.
          pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
          echo "::stop-commands::$pause"
          trap 'echo "::$pause::"' EXIT
          mcpgate scan --base 'HEAD^1'
      - name: Show the findings on the pull request
        if: ${{ !cancelled() && steps.scan.outcome != 'skipped' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/mcpgate.sarif
