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

# $(call weir-probe,FEATURE,header,word), for <linux/weir/compat.h>
weir-probe = $(shell grep -qsw '$(3)' $(srctree)/include/$(2) && echo -DWEIR_HAVE_$(1))

subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi
subdir-ccflags-y += $(call weir-probe,PRE_DESTROY_CQ,rdma/ib_verbs.h,pre_destroy_cq)
subdir-ccflags-y += $(call weir-probe,RDMA_ITER_H,rdma/iter.h,ib_block_iter)
subdir-ccflags-y += $(call weir-probe,IRQ_MOVE_PCNTXT,linux/irq.h,IRQ_MOVE_PCNTXT)

obj-$(CONFIG_INFINIBAND_CORE_EXT) += drivers/infiniband/core/
obj-$(CONFIG_INFINIBAND_WEIR) += drivers/infiniband/hw/weir/
obj-$(CONFIG_RDMA_WEIR_SOFT) += drivers/infiniband/sw/weir/
obj-$(CONFIG_RDMA_EXAMPLE) += drivers/infiniband/ulp/example/
obj-$(CONFIG_RDMA_CROSS_EXAMPLE) += drivers/infiniband/ulp/cross/
obj-$(CONFIG_RDMA_BENCH) += drivers/infiniband/ulp/bench/
obj-$(CONFIG_WEIR_RACE_TEST) += drivers/infiniband/ulp/weir_race/
