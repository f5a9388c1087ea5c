# SPDX-License-Identifier: GPL-2.0
#
# The external-module build. The kernel's configuration knows nothing of Kconfig
# here, so this sets its symbols.

ifneq ($(shell test $$(($(VERSION) * 100 + $(PATCHLEVEL))) -lt 601 && echo old),)
$(error Weir needs Linux 6.1 or later, and these headers are of $(VERSION).$(PATCHLEVEL))
endif

subdir-ccflags-y += -I$(src)/include -I$(src)/include/uapi
include $(src)/scripts/Makefile.weir
KUNIT_IS_RECENT := $(call weir-probe,KUNIT_VM_MMAP,kunit/test.h,kunit_vm_mmap)

export CONFIG_INFINIBAND_CORE_EXT := m
export CONFIG_INFINIBAND_WEIR := m
export CONFIG_INFINIBAND_WEIR_PCI := $(if $(CONFIG_PCI_MSI),m)
export CONFIG_RDMA_WEIR_SOFT := m
export CONFIG_RDMA_EXAMPLE := $(if $(CONFIG_INFINIBAND_ADDR_TRANS),m)
export CONFIG_RDMA_CROSS_EXAMPLE := $(CONFIG_RDMA_EXAMPLE)
export CONFIG_WEIR_KUNIT_TEST := $(if $(CONFIG_KUNIT),$(if $(KUNIT_IS_RECENT),m))

obj-$(CONFIG_INFINIBAND_CORE_EXT) += drivers/infiniband/core/
obj-$(CONFIG_INFINIBAND_WEIR) += drivers/infiniband/hw/weir/
obj-$(CONFIG_RDMA_WEIR_SOFT) += drivers/infiniband/sw/weir/
obj-$(CONFIG_RDMA_EXAMPLE) += samples/rdma/
obj-$(CONFIG_RDMA_BENCH) += tools/testing/modules/bench/
obj-$(CONFIG_WEIR_RACE_TEST) += tools/testing/modules/race/
obj-$(CONFIG_WEIR_RACE_TEST) += tools/testing/modules/late_key/
