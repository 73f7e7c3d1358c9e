# The tests and the release files on each system. This has been checked with actionlint, and has not run.
name: Build
on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update && apt-get install --yes bzip2 ca-certificates curl git python3
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: scripts/test
      - run: scripts/release
      - run: scripts/test-packages deb archive-{x86_64,aarch64,armv7,boards,windows,macos,web} wheel-{x86_64,aarch64,armv7}
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: from-linux
          path: dist

  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: macos-15, shell: bash}
          - {runner: windows-2025, shell: "msys2 {0}"}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: ${{ matrix.shell }}
    env:
      CC: clang
      CXX: clang++
      # The others need OpenCL or programs that only Linux has.
      FOLDERS: backends/cpu_acc;base;c_api;cli;convert;formats;graph;measure;media;ops;passes;plan;runtime
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - if: runner.os == 'Windows'
        uses: msys2/setup-msys2@v2
        with:
          msystem: CLANG64
          path-type: inherit
          pacboy: clang:p
      - run: python -m pip install cmake ninja
      - run: |
          cmake -B build/native -G Ninja -DEDGEWISE_TESTS=ON -DEDGEWISE_TEST_FOLDERS="$FOLDERS"
          cmake --build build/native
          ctest --test-dir build/native --output-on-failure
      - run: scripts/release
      - run: |
          mkdir trial && cd trial && cp ../examples/digits/{digits_int8.tflite,seven.png} .
          python -m pip install --target site ../dist/*.whl
          PYTHONPATH=site python ../tests/packages/installed.py site/bin/edgewise
      - uses: actions/upload-artifact@v4
        with:
          name: from-${{ matrix.runner }}
          path: dist
