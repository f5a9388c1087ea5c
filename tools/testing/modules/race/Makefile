# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_WEIR_RACE_TEST) += weir_race.o

weir_race-y := main.o host.o round.o tap.o

# For bring_up.h
ccflags-y += -I$(src)/../../../../drivers/infiniband/hw/weir/tests
