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
.Lfold256:	.quad 0x11542778a, 0x1322d1430
.Lbarrett:	.quad 0x1f7011641, 0x1db710641	/* x^64 / P, and P */
.Lx64:		.quad 0x163cd6124, 0		/* x^64 modulo P */
.Llow32:	.quad 0xffffffff, 0

	.text

/*
 * In these macros, v is x, y or z for the width of the registers. Numbers 0 to 3 hold
 * sums, 4 new data, 5 the factors, and 6 is scratch.
 */
.macro MOVE v, from, to
.ifc \v, z
	vmovdqu64 \from, \to
.else
	vmovdqu	\from, \to
.endif
.endm

.macro LOAD copy, v, n, offset
	MOVE	\v, \offset(SRC), %\v\()mm\n
.if \copy
	MOVE	\v, %\v\()mm\n, \offset(DST)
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
.ifc \v, z
	vbroadcasti32x4 .Lfold\bytes(%rip), %zmm5
.endif
.ifc \v, y
	vbroadcasti128 .Lfold\bytes(%rip), %ymm5
.endif
.ifc \v, x
	vmovdqa	.Lfold\bytes(%rip), %xmm5
.endif
.endm

/* Move sum n on, and add register "next" to it. */
.macro FOLD v, n, next
	vpclmulqdq $0x00, %\v\()mm5, %\v\()mm\n, %\v\()mm6
	vpclmulqdq $0x11, %\v\()mm5, %\v\()mm\n, %\v\()mm\n
.ifc \v, z
	vpternlogq $0x96, %zmm\next, %zmm6, %zmm\n
.else
	vpxor	%\v\()mm\next, %\v\()mm6, %\v\()mm6
	vpxor	%\v\()mm6, %\v\()mm\n, %\v\()mm\n
.endif
.endm

/* Make the low half of sum 0 stand for all of it. */
.macro NARROW v
.ifc \v, z
	vextracti64x4 $1, %zmm0, %ymm1
	FACTORS	y, 32
	FOLD	y, 0, 1
.endif
.ifnc \v, x
	vextracti128 $1, %ymm0, %xmm1
	FACTORS	x, 16
	FOLD	x, 0, 1
.endif
.endm

/* The CRC of the 64 bits in xmm0, which has the first 32 of them in xmm6 too. */
.macro BARRETT
	vpclmulqdq $0x00, .Lbarrett(%rip), %xmm6, %xmm6
	vpand	.Llow32(%rip), %xmm6, %xmm6
	vpclmulqdq $0x10, .Lbarrett(%rip), %xmm6, %xmm6
	vpxor	%xmm6, %xmm0, %xmm0
	vpextrd	$1, %xmm0, CRC
.endm

/* From 128 bits in xmm0, by way of 96 and 64, to the CRC. */
.macro REDUCE
	vpclmulqdq $0x10, %xmm5, %xmm0, %xmm6
	vpsrldq	$8, %xmm0, %xmm0
	vpxor	%xmm6, %xmm0, %xmm0

	vpand	.Llow32(%rip), %xmm0, %xmm6
	vpclmulqdq $0x00, .Lx64(%rip), %xmm6, %xmm6
	vpsrldq	$4, %xmm0, %xmm0
	vpxor	%xmm6, %xmm0, %xmm0

	vpand	.Llow32(%rip), %xmm0, %xmm6
	BARRETT
.endm

/* Take all whole blocks of 16 bytes. One, two and four registers hold so many bytes. */
.macro BLOCKS copy, v, one, two, four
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
.ifc \v, z
	vpxorq	%zmm6, %zmm0, %zmm0
.else
	vpxor	%\v\()mm6, %\v\()mm0, %\v\()mm0
.endif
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
	NARROW	\v
.ifnc \v, x
	vzeroupper
.endif
	jmp	5f

4:	LOAD	\copy, x, 4, 0
	FOLD	x, 0, 4
	STEP	\copy, 16
5:	cmp	$16, LEN
	jae	4b
	REDUCE
.endm

/* Take pieces of so many bytes, which "load" gets into eax and "low" names there. */
.macro PIECES copy, bytes, load, low
	jmp	2f
1:	\load	(SRC), %eax
.if \copy
	mov	\low, (DST)
.endif
	xor	CRC, %eax
	shl	$(32 - 8 * \bytes), %rax
	vmovq	%rax, %xmm0
	vmovd	%eax, %xmm6
	BARRETT
	STEP	\copy, \bytes
2:	cmp	$\bytes, LEN
	jae	1b
.endm

.macro MESSAGE copy, v, one, two, four
	cmp	$16, LEN
	jb	6f
	BLOCKS	\copy, \v, \one, \two, \four
	test	LEN, LEN
	jz	7f
6:	PIECES	\copy, 4, mov, %eax
	PIECES	\copy, 1, movzbl, %al
7:	mov	CRC, %eax
	RET
.endm

.macro BODY v, one, two, four
	test	DST, DST
	jz	8f
	MESSAGE	1, \v, \one, \two, \four
8:	MESSAGE	0, \v, \one, \two, \four
.endm

SYM_FUNC_START(weir_clmul_crc_128)
	BODY	x, 16, 32, 64
SYM_FUNC_END(weir_clmul_crc_128)

SYM_FUNC_START(weir_clmul_crc_256)
	BODY	y, 32, 64, 128
SYM_FUNC_END(weir_clmul_crc_256)

SYM_FUNC_START(weir_clmul_crc_512)
	BODY	z, 64, 128, 256
SYM_FUNC_END(weir_clmul_crc_512)

.macro COPY64
	vmovdqu	(%rsi,%rax), %ymm0
	vmovdqu	32(%rsi,%rax), %ymm1
	vmovdqu	%ymm0, (%rdi,%rax)
	vmovdqu	%ymm1, 32(%rdi,%rax)
.endm

/* The last 64 bytes cover whatever whole steps have left. */
SYM_FUNC_START(weir_avx_copy)
	xor	%eax, %eax
	sub	$64, %rdx
1:	COPY64
	add	$64, %rax
	cmp	%rdx, %rax
	jb	1b
	mov	%rdx, %rax
	COPY64
	vzeroupper
	RET
SYM_FUNC_END(weir_avx_copy)
