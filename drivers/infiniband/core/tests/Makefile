# SPDX-License-Identifier: GPL-2.0

# Most of these run on a weir link; see consumer.h among the driver's tests.
obj-$(CONFIG_WEIR_KUNIT_TEST) += ib_core_ext_kunit.o
ib_core_ext_kunit-y := count_test.o inv_test.o mw_test.o pool_test.o rig.o roles_test.o
