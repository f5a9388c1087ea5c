# SPDX-License-Identifier: GPL-2.0

# Only ext_module.o is particular to a module apart from ib_core.ko.
obj-$(CONFIG_INFINIBAND_CORE_EXT) += ib_core_ext.o

ib_core_ext-y := cross_channel.o ext_device.o ext_module.o fast_reg.o \
	fast_reg_pool.o mr_roles.o mw.o

obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
