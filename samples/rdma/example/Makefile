# SPDX-License-Identifier: GPL-2.0

obj-$(CONFIG_RDMA_EXAMPLE) += rdma_example.o

rdma_example-y := client.o conn.o main.o server.o

# Each module links its own copy of the connection helper.
ccflags-y += -I$(src)/..
$(obj)/conn.o: $(obj)/%.o: $(src)/../%.c FORCE
	$(call if_changed_rule,cc_o_c)
	$(call cmd,force_checksrc)
