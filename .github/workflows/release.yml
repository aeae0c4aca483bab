# UNTESTED: actionlint accepts this workflow, but it has not run.
#
# On a tag, it runs the Rust tests and builds the archive on Linux and on macOS. If all of that passes, it
# attaches the archives to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      # The tests of what must not compile compare the compiler's messages, which differ between versions.
      RUSTUP_TOOLCHAIN: "1.95.0"
      # A socket's path is limited to about 100 bytes, and the usual temporary folder of macOS takes half of that.
      TMPDIR: /tmp
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust and the crates
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo fetch --locked
      - name: Allow user namespaces, so that the tests reach full confinement
        if: runner.os == 'Linux'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Build the archive
        run: scripts/archive
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.runner }}
          path: dist/*.tar.gz
          if-no-files-found: error
      - name: Test
        run: cargo test --locked --no-fail-fast

  # Only this job can write to the repository, and it runs none of the repository's code.
  draft:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
