# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_WEIR_RACE_TEST) += weir_late_key.o
