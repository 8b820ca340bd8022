# Publishes the command line for a tag such as v1.2.3. action.yml relies on the names of the archives.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
  # Builds the archives, and publishes nothing.
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          # glibc 2.28, so that the program runs on the oldest systems that ROCm supports.
          - { platform: linux-x64, runner: ubuntu-latest, container: "almalinux:8", target: x86_64-unknown-linux-gnu }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, container: "almalinux:8", target: aarch64-unknown-linux-gnu }
          - { platform: macos-arm64, runner: macos-latest, target: aarch64-apple-darwin }
          - { platform: macos-x64, runner: macos-latest, target: x86_64-apple-darwin }
          - { platform: windows-x64, runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - if: matrix.container
        name: Install Git, a linker and rustup
        run: |
          dnf install --assumeyes gcc git-core gzip tar
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          curl --proto '=https' --fail --silent --show-error https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal --no-self-update --target "$TARGET"
      - run: cargo +stable build --release --locked -p wavefence --target "$TARGET"
      - name: Pack
        env:
          PLATFORM: ${{ matrix.platform }}
          PROGRAM: wavefence${{ matrix.suffix }}
        run: tar -czf "wavefence-$PLATFORM.tar.gz" LICENSE NOTICE -C "target/$TARGET/release" "$PROGRAM"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.platform }}
          path: wavefence-*.tar.gz
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: The tag is the program's version
        run: |
          tar -xzf wavefence-linux-x64.tar.gz wavefence
          test "v$(./wavefence -V | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum wavefence-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes wavefence-*.tar.gz SHA256SUMS
