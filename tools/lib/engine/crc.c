// SPDX-License-Identifier: GPL-2.0
/* The ICRC's arithmetic. zlib does what the vector code cannot. */
#include <zlib.h>

#include "clmul.h"
#include "engine/engine.h"

/* Returns how many of the bytes it has done. */
static u32 weir_crc_vector(u32 *crc, void *dst, const void *src, u32 len)
{
	weir_assert_data_path();

#if defined(__x86_64__) && defined(WEIR_VECTOR_CRC)
	len -= len % WEIR_CLMUL_UNIT;
	if (len && __builtin_cpu_supports("avx") && __builtin_cpu_supports("pclmul")) {
		if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq"))
			*crc = weir_clmul_crc_256(*crc, dst, src, len);
		else
			*crc = weir_clmul_crc_128(*crc, dst, src, len);
		return len;
	}
#endif
	return 0;
}

u32 weir_crc(u32 crc, const void *data, u32 len)
{
	u32 done = weir_crc_vector(&crc, NULL, data, len);

	return ~crc32(~crc, data + done, len - done);
}

u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len)
{
	u32 done = weir_crc_vector(&crc, dst, src, len);

	return ~crc32(~crc, memcpy(dst + done, src + done, len - done), len - done);
}
