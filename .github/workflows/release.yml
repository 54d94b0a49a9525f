# Attaches the tarballs and wheels to a draft release for each tag. It publishes to no registry.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install Rust
        run: |
          rustup toolchain install 1.95.0 --profile minimal --target aarch64-unknown-linux-gnu
          rustup default 1.95.0
      - name: Build
        run: release/build.sh x86_64 aarch64
      - name: Check that the tag is the version
        run: test "$(target/x86_64-unknown-linux-gnu/release/ebb --version)" = "ebb ${GITHUB_REF_NAME#v}"
      - name: Draft the release
        run: gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
