// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

MODULE_DESCRIPTION("RDMA core: MR roles, windows, fast registration and cross-channel");
MODULE_LICENSE("GPL");
