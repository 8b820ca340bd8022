# Publishes the site. In the repository's settings, set the source of Pages to "GitHub Actions".
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v6
        with:
          path: ~/.cache/wavefence
          key: tools-${{ hashFiles('Cargo.lock', 'xtask/src/tools.rs') }}
          restore-keys: tools-
      # With micromamba on PATH, the build takes Trunk and Binaryen from conda-forge.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: rustup update stable
      - run: cargo xtask build
      - uses: actions/upload-pages-artifact@v5
        with:
          path: dist

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
