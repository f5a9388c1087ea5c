// SPDX-License-Identifier: GPL-2.0
/* The ICRC's arithmetic. zlib does it where the CPU has no instruction for it. */
#include <zlib.h>

#include "clmul.h"
#include "engine/engine.h"

static u32 weir_crc_zlib(u32 crc, void *dst, const void *src, u32 len)
{
	return len ? ~crc32(~crc, dst ? memcpy(dst, src, len) : src, len) : crc;
}

/* As in clmul.h */
static u32 (*weir_crc_best)(u32 crc, void *dst, const void *src, u32 len) = weir_crc_zlib;

#if defined(__x86_64__) && defined(WEIR_VECTOR_CRC)
static void __attribute__((constructor)) weir_crc_choose(void)
{
	__builtin_cpu_init();
	if (__builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx512bf16"))
		weir_crc_best = weir_clmul_crc_512;
	else if (__builtin_cpu_supports("vpclmulqdq") && __builtin_cpu_supports("avx2"))
		weir_crc_best = weir_clmul_crc_256;
	else if (__builtin_cpu_supports("pclmul") && __builtin_cpu_supports("avx"))
		weir_crc_best = weir_clmul_crc_128;
}
#elif defined(__aarch64__)
#include <arm_acle.h>
#include <sys/auxv.h>

static __attribute__((target("+crc"))) u32 weir_crc_arm64(u32 crc, void *dst, const void *src,
							  u32 len)
{
	const u8 *data = dst ? memcpy(dst, src, len) : src;

	for (; len >= sizeof(u64); len -= sizeof(u64), data += sizeof(u64))
		crc = __crc32d(crc, get_unaligned_le64(data));
	while (len--)
		crc = __crc32b(crc, *data++);
	return crc;
}

static void __attribute__((constructor)) weir_crc_choose(void)
{
	if (getauxval(AT_HWCAP) & HWCAP_CRC32)
		weir_crc_best = weir_crc_arm64;
}
#endif

u32 weir_crc(u32 crc, const void *data, u32 len)
{
	return weir_copy_crc(crc, NULL, data, len);
}

u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len)
{
	weir_assert_data_path();
	return weir_crc_best(crc, dst, src, len);
}
