// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

MODULE_DESCRIPTION("RDMA core: MR roles, memory windows and fast registration");
MODULE_LICENSE("GPL");
