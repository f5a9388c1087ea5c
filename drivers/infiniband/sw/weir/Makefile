# SPDX-License-Identifier: GPL-2.0

# The engine finds <weir_plat.h> here.
subdir-ccflags-y += -I$(src)

obj-$(CONFIG_RDMA_WEIR_SOFT) += weir_soft.o

weir_soft-y := bus.o crc.o gid.o irq.o link.o platform.o rx.o socket.o stack.o trace.o \
	tx.o
weir_soft-$(CONFIG_X86_64) += clmul.o
weir_soft-y += $(addprefix engine/, ack.o cmd.o cq.o cross.o cursor.o direct.o dma.o \
	eq.o group.o hca.o heap.o ip.o mr.o mw.o pace.o port.o qp.o qp_attr.o reply.o \
	request.o respond.o rx.o srq.o table.o tx.o ud.o wire.o wq.o)

obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
