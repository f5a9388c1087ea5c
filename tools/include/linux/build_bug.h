/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _TOOLS_LINUX_BUILD_BUG_H
#define _TOOLS_LINUX_BUILD_BUG_H

/* For static_assert(), which gcc takes without a message. */
#include <assert.h>

#endif /* _TOOLS_LINUX_BUILD_BUG_H */
