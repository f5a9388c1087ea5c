/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Ethernet CRC-32 by carry-less multiplication, on x86-64. All of the engine's
 * hosts use it. The caller must own the vector registers.
 */
#ifndef WEIR_CLMUL_H
#define WEIR_CLMUL_H

#include <linux/types.h>

/*
 * These return the CRC of @src, with no inversion before or after. They read each
 * byte once, and if @dst is not NULL, store there what they read.
 */
/* With AVX and PCLMULQDQ */
u32 weir_clmul_crc_128(u32 crc, void *dst, const void *src, u32 len);
/* With AVX2 and VPCLMULQDQ */
u32 weir_clmul_crc_256(u32 crc, void *dst, const void *src, u32 len);
/* With AVX-512 and VPCLMULQDQ. CPUs from before AVX512_BF16 slow their clock for it. */
u32 weir_clmul_crc_512(u32 crc, void *dst, const void *src, u32 len);

/* With AVX: a copy with no CRC, of at least so many bytes, which do not overlap */
#define WEIR_VECTOR_COPY_LEAST	64
void weir_avx_copy(void *dst, const void *src, size_t len);

#endif /* WEIR_CLMUL_H */
