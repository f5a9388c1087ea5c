/* SPDX-License-Identifier: GPL-2.0 */
/* For assembly files. */
#ifndef _TOOLS_LINUX_LINKAGE_H
#define _TOOLS_LINUX_LINKAGE_H

#include <cet.h>

.macro func_start name
	.globl	\name
	.type	\name, @function
	.balign	16
\name\():
	_CET_ENDBR
.endm

.macro func_end name
	.size	\name, . - \name
	.pushsection .note.GNU-stack, "", @progbits
	.popsection
.endm

#define SYM_FUNC_START(name)	func_start name
#define SYM_FUNC_END(name)	func_end name
#define RET			ret

#endif /* _TOOLS_LINUX_LINKAGE_H */
