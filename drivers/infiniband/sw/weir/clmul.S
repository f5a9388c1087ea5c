/* SPDX-License-Identifier: GPL-2.0 */
/*
 * See clmul.h. The message is a polynomial, and only its remainder modulo the
 * CRC's polynomial P counts. So 16 bytes of it can be moved n bytes on, and added
 * to what is there, by multiplying their halves with x^(8n + 32) and x^(8n - 32)
 * modulo P. That folds the message down to 16 bytes, and Barrett's method does the
 * rest. All constants have their 33 bits reversed, as the CRC has.
 */
#ifdef __KERNEL__
#include <linux/linkage.h>
#else
#include <cet.h>
#define SYM_FUNC_START(name)	.globl name; .type name, @function; .balign 16; name: _CET_ENDBR
#define SYM_FUNC_END(name)	.size name, . - name
#define RET			ret
	.section .note.GNU-stack, "", @progbits
#endif

#define CRC	%edi
#define DST	%rsi
#define SRC	%rdx
#define LEN	%ecx

	.section .rodata
	.balign 16
.Lfold16:	.quad 0x1751997d0, 0x0ccaa009e
.Lfold32:	.quad 0x0f1da05aa, 0x15a546366
.Lfold64:	.quad 0x154442bd4, 0x1c6e41596
.Lfold128:	.quad 0x1e88ef372, 0x14a7fe880
.Lbarrett:	.quad 0x1f7011641, 0x1db710641	/* x^64 / P, and P */
.Lx64:		.quad 0x163cd6124, 0		/* x^64 modulo P */
.Llow32:	.quad 0xffffffff, 0

	.text

/*
 * In these macros, v is x or y for the width of the registers. Numbers 0 to 3 hold
 * sums, 4 new data, 5 the factors, and 6 is scratch.
 */
.macro LOAD copy, v, n, offset
	vmovdqu	\offset(SRC), %\v\()mm\n
.if \copy
	vmovdqu	%\v\()mm\n, \offset(DST)
.endif
.endm

.macro STEP copy, bytes
	add	$\bytes, SRC
.if \copy
	add	$\bytes, DST
.endif
	sub	$\bytes, LEN
.endm

.macro FACTORS v, bytes
.ifc \v, y
	vbroadcasti128 .Lfold\bytes(%rip), %ymm5
.else
	vmovdqa	.Lfold\bytes(%rip), %xmm5
.endif
.endm

/* Move sum n on, and add register "next" to it. */
.macro FOLD v, n, next
	vpclmulqdq $0x00, %\v\()mm5, %\v\()mm\n, %\v\()mm6
	vpclmulqdq $0x11, %\v\()mm5, %\v\()mm\n, %\v\()mm\n
	vpxor	%\v\()mm\next, %\v\()mm6, %\v\()mm6
	vpxor	%\v\()mm6, %\v\()mm\n, %\v\()mm\n
.endm

/* Fold the message into xmm0. One, two and four registers hold so many bytes. */
.macro MESSAGE copy, v, one, two, four
	vmovd	CRC, %xmm6
	cmp	$\four, LEN
	jae	1f
	LOAD	\copy, x, 0, 0
	vpxor	%xmm6, %xmm0, %xmm0
	STEP	\copy, 16
	FACTORS	x, 16
	jmp	5f

1:
.irp n, 0, 1, 2, 3
	LOAD	\copy, \v, \n, \n*\one
.endr
	vpxor	%\v\()mm6, %\v\()mm0, %\v\()mm0
	FACTORS	\v, \four
	jmp	3f
2:
.irp n, 0, 1, 2, 3
	LOAD	\copy, \v, 4, \n*\one
	FOLD	\v, \n, 4
.endr
3:	STEP	\copy, \four
	cmp	$\four, LEN
	jae	2b

	FACTORS	\v, \two
	FOLD	\v, 0, 2
	FOLD	\v, 1, 3
	FACTORS	\v, \one
	FOLD	\v, 0, 1
.ifc \v, y
	vextracti128 $1, %ymm0, %xmm1
	FACTORS	x, 16
	FOLD	x, 0, 1
.endif
	jmp	5f

4:	LOAD	\copy, x, 4, 0
	FOLD	x, 0, 4
	STEP	\copy, 16
5:	test	LEN, LEN
	jnz	4b
.endm

/* From 128 bits in xmm0, by way of 96 and 64, to the CRC. */
.macro REDUCE
	vmovdqa	.Llow32(%rip), %xmm4
	vpclmulqdq $0x10, %xmm5, %xmm0, %xmm6
	vpsrldq	$8, %xmm0, %xmm0
	vpxor	%xmm6, %xmm0, %xmm0

	vpand	%xmm4, %xmm0, %xmm6
	vpclmulqdq $0x00, .Lx64(%rip), %xmm6, %xmm6
	vpsrldq	$4, %xmm0, %xmm0
	vpxor	%xmm6, %xmm0, %xmm0

	vpand	%xmm4, %xmm0, %xmm6
	vpclmulqdq $0x00, .Lbarrett(%rip), %xmm6, %xmm6
	vpand	%xmm4, %xmm6, %xmm6
	vpclmulqdq $0x10, .Lbarrett(%rip), %xmm6, %xmm6
	vpxor	%xmm6, %xmm0, %xmm0
	vpextrd	$1, %xmm0, %eax
.endm

.macro BODY v, one, two, four
	test	DST, DST
	jz	6f
	MESSAGE	1, \v, \one, \two, \four
	jmp	7f
6:	MESSAGE	0, \v, \one, \two, \four
7:	REDUCE
.endm

SYM_FUNC_START(weir_clmul_crc_128)
	BODY	x, 16, 32, 64
	RET
SYM_FUNC_END(weir_clmul_crc_128)

SYM_FUNC_START(weir_clmul_crc_256)
	BODY	y, 32, 64, 128
	vzeroupper
	RET
SYM_FUNC_END(weir_clmul_crc_256)
