# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_INFINIBAND_WEIR) += weir_ib.o

weir_ib-y := ah.o cmdq.o context.o cq.o device.o dm.o drain.o eq.o fast_mr.o fault.o \
	flush.o integrity.o mcast.o mr.o mw.o notify.o page_list.o pd.o pma.o poll.o port.o \
	post.o qp.o qp_attr.o query.o quota.o restrack.o ring.o srq.o stats.o user_mr.o wq.o
weir_ib-$(CONFIG_INFINIBAND_ON_DEMAND_PAGING) += page_fault.o page_table.o paging.o
weir_ib-$(CONFIG_INFINIBAND_USER_MEM) += dmabuf.o
weir_ib-$(if $(CONFIG_INFINIBAND_USER_ACCESS),y) += methods.o

obj-$(CONFIG_INFINIBAND_WEIR_PCI) += weir_pci.o

weir_pci-y := pci.o pci_eth.o

obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
