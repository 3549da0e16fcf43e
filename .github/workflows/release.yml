name: Release

on:
  push:
    tags: ["v*"]

jobs:
  build:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup update stable --no-self-update
      - run: cargo +stable install --locked --path crates/kglm --root staged
      - run: staged/bin/kglm ask "which drugs treat epilepsy"
      - run: |
          cp LICENSE README.md staged/bin
          tar -czf "kglm-$GITHUB_REF_NAME-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C staged/bin .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: kglm-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum kglm-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" kglm-*.tar.gz SHA256SUMS --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
