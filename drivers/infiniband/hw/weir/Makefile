# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_INFINIBAND_WEIR) += weir_ib.o

weir_ib-y := ah.o cmdq.o cq.o device.o eq.o mr.o mw.o port.o post.o qp.o \
	qp_attr.o ring.o stats.o

obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
