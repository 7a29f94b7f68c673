# Cross-checks the GPU of a self-hosted runner that has rustup and an OpenCL driver. It does not run for
# pull requests, whose code would run on your machine. Set the repository variable SKC_GPU_RUNNER to
# "true" once the runner is there.
name: GPU

on:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  crosscheck:
    if: ${{ vars.SKC_GPU_RUNNER == 'true' }}
    runs-on: [self-hosted, linux, gpu]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: cargo build --release --locked
      # With no GPU this exits 3: it never settles for a CPU runtime.
      - run: target/release/skc crosscheck --device gpu --random 200 --junit junit.xml --chrome-trace times.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: crosscheck-gpu
          path: |
            junit.xml
            times.json
            skc-failures/
