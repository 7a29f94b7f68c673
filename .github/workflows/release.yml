# Builds the command for a version tag, and attaches it to a draft release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  binary:
    # The oldest runner, so that the binary asks for an old C library.
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/check-install
      - run: cargo build --release --locked
      - run: target/release/skc crosscheck
      - name: Pack and attach
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          archive="skc-$GITHUB_REF_NAME-x86_64-linux.tar.gz"
          tar --create --gzip --file "$archive" README.md LICENSE-APACHE LICENSE-MIT --directory target/release skc
          sha256sum "$archive" >"$archive.sha256"
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes "$archive" "$archive.sha256"
