# SPDX-License-Identifier: GPL-2.0

# Most of these run on a link of the provider that the module's parameter names.
obj-$(CONFIG_WEIR_KUNIT_TEST) += ib_core_ext_kunit.o
ib_core_ext_kunit-y := abort_test.o chain_test.o count_test.o cross_test.o inv_test.o \
	map_test.o mw_test.o offer_test.o pool_test.o rig.o roles_test.o sig_test.o
