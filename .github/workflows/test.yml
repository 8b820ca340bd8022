name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # Debian has LLVM 22 and the three browsers, which `cargo xtask test` installs as root.
  all:
    runs-on: ubuntu-latest
    container: rust:1-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/wavefence
            target
          key: test-${{ hashFiles('Cargo.lock', 'xtask/src/tools.rs') }}
          restore-keys: test-
      - run: apt-get update && apt-get install --yes python3-pip
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run

  # The other tests need LLVM 24, which runs on Linux alone. This builds the program on each system, through the action.
  action:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - name: Write a library with a race
        run: |
          mkdir -p library/kernels
          echo 'mcpu = "gfx942"' > library/wavefence.toml
          printf 'ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n' > library/kernels/racy.s
      - id: racy
        uses: ./
        continue-on-error: true
        with:
          working-directory: library
      - name: It fails, until a baseline accepts the race
        working-directory: library
        env:
          STATUS: ${{ steps.racy.outputs.status }}
          SARIF: ${{ steps.racy.outputs.sarif-file }}
        run: |
          test "$STATUS" = 1
          grep -q '"library/kernels/racy.s"' "$SARIF"
          wavefence check --update-baseline
          wavefence check --baseline wavefence-baseline.json
