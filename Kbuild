# SPDX-License-Identifier: GPL-2.0
#
# The external-module build. The kernel's configuration knows nothing of Kconfig
# here, so this sets its symbols.

export CONFIG_INFINIBAND_CORE_EXT := m
export CONFIG_INFINIBAND_WEIR := m
export CONFIG_INFINIBAND_WEIR_PCI := $(if $(CONFIG_PCI_MSI),m)
export CONFIG_RDMA_WEIR_SOFT := m
export CONFIG_RDMA_EXAMPLE := $(if $(CONFIG_INFINIBAND_ADDR_TRANS),m)
export CONFIG_RDMA_CROSS_EXAMPLE := $(CONFIG_RDMA_EXAMPLE)
export CONFIG_WEIR_KUNIT_TEST := $(if $(CONFIG_KUNIT),m)

subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi
include $(src)/scripts/Makefile.weir

obj-$(CONFIG_INFINIBAND_CORE_EXT) += drivers/infiniband/core/
obj-$(CONFIG_INFINIBAND_WEIR) += drivers/infiniband/hw/weir/
obj-$(CONFIG_RDMA_WEIR_SOFT) += drivers/infiniband/sw/weir/
obj-$(CONFIG_RDMA_EXAMPLE) += samples/rdma/
obj-$(CONFIG_RDMA_BENCH) += tools/testing/modules/bench/
obj-$(CONFIG_WEIR_RACE_TEST) += tools/testing/modules/race/
