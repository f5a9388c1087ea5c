# SPDX-License-Identifier: GPL-2.0

# The engine finds <weir_plat.h> and its own folders here.
subdir-ccflags-y += -I$(src)
# Each packet clears several small structures, and GCC's "rep stos" is slow to start.
ccflags-y += $(call cc-option,-mmemset-strategy=unrolled_loop:256:noalign$(comma)libcall:-1:noalign)

obj-$(CONFIG_RDMA_WEIR_SOFT) += weir_soft.o

weir_soft-y := bus.o capture.o crc.o gid.o irq.o link.o netdev.o platform.o rx.o \
	sndq.o socket.o trace.o tx.o
weir_soft-$(CONFIG_X86_64) += clmul.o
weir_soft-y += $(addprefix engine/, cmd.o doorbell.o faults.o hca.o paging.o port.o qp_attr.o \
	qp_life.o rx.o srq_life.o \
	$(addprefix rc/, cong.o direct.o peer.o piggyback.o rc.o reorder.o req_input.o \
		req_output.o req_state.o req_timer.o resp_input.o resp_output.o retransmit.o \
		window.o) \
	uc/uc.o ud/backlog.o ud/mcast.o ud/ud.o \
	$(addprefix exec/, cross.o inbound.o outbound.o segment.o) \
	$(addprefix qp/, inject.o qp.o reason.o) \
	$(addprefix queue/, cq.o desc.o eq.o recv.o ring.o srq.o wq.o) \
	$(addprefix mem/, cursor.o mr.o mw.o pi.o) \
	$(addprefix wire/, burst.o impair.o ip.o packet.o txq.o) \
	$(addprefix base/, dma.o fault.o heap.o table.o turns.o))

weir_soft-$(if $(CONFIG_WEIR_KUNIT_TEST),y) += tests/table_ops.o
obj-$(CONFIG_WEIR_KUNIT_TEST) += tests/
