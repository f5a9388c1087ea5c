# SPDX-License-Identifier: GPL-2.0
#
# In a kernel tree this is Makefile.ext, which ib_core's own Makefile includes.

ib_core_ext-y := cross_channel.o cross_cq.o cross_qp.o cross_queue.o ext_device.o ext_wq.o \
	fast_reg.o fast_reg_map.o fast_reg_pool.o fast_reg_track.o mr_roles.o mw.o

# The symbol is y in a kernel tree, even if ib_core is a module, and m outside one.
ifeq ($(CONFIG_INFINIBAND_CORE_EXT),m)
obj-m += ib_core_ext.o
ib_core_ext-y += ext_module.o
else
ib_core-$(CONFIG_INFINIBAND_CORE_EXT) += $(ib_core_ext-y)
endif

obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
