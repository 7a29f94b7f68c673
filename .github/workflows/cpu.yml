# Cross-checks on Intel's CPU runtime, which has native subgroups and needs no GPU.
name: CPU runtime

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  crosscheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - uses: Swatinem/rust-cache@v2
      - name: Install the runtime
        run: |
          vendors="$(scripts/install-opencl intel)"
          echo "OCL_ICD_VENDORS=$vendors" >>"$GITHUB_ENV"
      - run: cargo build --release --locked
      - run: target/release/skc crosscheck --device cpu --random 50 --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: crosscheck-cpu
          path: |
            junit.xml
            skc-failures/
