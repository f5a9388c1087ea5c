# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_WEIR_KUNIT_TEST) += weir_test_consumer.o
weir_test_consumer-y := access.o connection.o consumer.o link.o
weir_test_consumer-$(CONFIG_INFINIBAND_ADDR_TRANS) += iwarp.o

obj-$(CONFIG_WEIR_KUNIT_TEST) += weir_verbs_kunit.o
weir_verbs_kunit-y := irq_test.o mr_test.o qp_test.o rc_test.o reclaim_test.o \
	srq_test.o shared_test.o transport_test.o ud_test.o

obj-$(CONFIG_WEIR_KUNIT_TEST) += weir_ib_kunit.o
weir_ib_kunit-y := dead_test.o desc_test.o fake.o fault_test.o ring_test.o \
	sweep_test.o
