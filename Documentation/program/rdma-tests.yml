# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
name: RDMA tests
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.WEIR_REPOSITORY }}
          path: .weir

      - name: Install weir
        run: |
          sudo apt-get update
          sudo apt-get install -y "linux-headers-$(uname -r)" \
            "linux-modules-extra-$(uname -r)" libibverbs-dev librdmacm-dev \
            libjson-c-dev zlib1g-dev pkgconf rdma-core
          make -C .weir -j"$(nproc)"
          sudo make -C .weir install

      - name: Add a link
        run: |
          sudo modprobe rdma_ucm
          echo "ADDRESS=$(sudo weir-links local)" >>"$GITHUB_ENV"

      - name: Test
        env:
          WEIR_DEBUG: 1
        run: |
          cc -o write_test .weir/tools/provider/example/write_test.c -lrdmacm -libverbs
          ./write_test "$ADDRESS" 4096
          sudo weir-fault weir_local add status retry_exc_err comm write_test
          if ./write_test "$ADDRESS" 4096; then exit 1; fi
