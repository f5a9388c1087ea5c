# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_EXAMPLE) += rdma_example.o

rdma_example-y := client.o conn.o main.o server.o
