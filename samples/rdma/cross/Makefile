# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_CROSS_EXAMPLE) += rdma_cross.o

rdma_cross-y := barrier.o chain.o conn.o head.o main.o middle.o node.o tail.o

# Each module links its own copy of the connection helper.
ccflags-y += -I$(src)/..
$(obj)/conn.o: $(obj)/%.o: $(src)/../%.c FORCE
	$(call if_changed_rule,cc_o_c)
