/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the supported kernels. The code is written for the
 * newest, and this supplies its interfaces on the others. Stable updates change
 * interfaces too, so scripts/Makefile.weir probes for each WEIR_HAVE_* feature.
 *
 * Each part includes the kernel's own declarations before the macros that rename
 * them. A file that needs few headers may include a part alone.
 */
#ifndef _LINUX_WEIR_COMPAT_H
#define _LINUX_WEIR_COMPAT_H

#include <linux/weir/compat/cleanup.h>
#include <linux/weir/compat/kernel.h>
#include <linux/weir/compat/net.h>
#include <linux/weir/compat/rdma.h>
#include <linux/weir/compat/work.h>

#endif /* _LINUX_WEIR_COMPAT_H */
