# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_WEIR_KUNIT_TEST) += weir_soft_kunit.o
weir_soft_kunit-y := crc_test.o table_test.o tx_test.o
