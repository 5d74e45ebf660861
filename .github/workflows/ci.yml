name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked
      - run: cargo package --locked

  sql-server:
    runs-on: ubuntu-latest
    env:
      SQLHERD_TEST_SERVER: Server=127.0.0.1,14330;User ID=sa;Password=Only-for-tests-1;TrustServerCertificate=true
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: docker compose up --detach --wait
      - run: cargo test --locked --test suite
      - if: failure()
        run: docker compose logs

  release:
    needs: [test, sql-server]
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64, binary: sqlherd }
          - { os: windows-latest, name: windows-x86_64, binary: sqlherd.exe }
          - { os: macos-latest, name: macos-arm64, binary: sqlherd }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo build --locked --release
      - run: target/release/${{ matrix.binary }} demo
      - uses: actions/upload-artifact@v4
        with:
          name: sqlherd-${{ matrix.name }}
          path: target/release/${{ matrix.binary }}
          if-no-files-found: error
