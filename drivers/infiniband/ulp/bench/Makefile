# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_BENCH) += rdma_bench.o

rdma_bench-y := baseline.o conn.o fast_reg.o main.o objects.o stream.o
