# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_BENCH) += rdma_bench.o

rdma_bench-y := baseline.o conn.o fast_reg.o main.o objects.o stream.o

# Each module links its own copy of the connection helper.
ccflags-y += -I$(src)/../../../../samples/rdma
$(obj)/conn.o: $(obj)/%.o: $(src)/../../../../samples/rdma/%.c FORCE
	$(call if_changed_rule,cc_o_c)
