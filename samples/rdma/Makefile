# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_EXAMPLE) += example/
obj-$(CONFIG_RDMA_CROSS_EXAMPLE) += cross/
