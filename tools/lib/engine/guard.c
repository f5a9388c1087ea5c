// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of T10 guards and IP checksums, which neither libc nor zlib has. */
#include "engine/engine.h"

#define T10DIF_POLYNOMIAL	0x8bb7

static u16 t10dif_table[256];

static void __attribute__((constructor)) t10dif_init(void)
{
	for (u32 byte = 0; byte < ARRAY_SIZE(t10dif_table); byte++) {
		u16 crc = byte << 8;

		for (u32 bit = 0; bit < 8; bit++)
			crc = crc << 1 ^ (crc >> 15) * T10DIF_POLYNOMIAL;
		t10dif_table[byte] = crc;
	}
}

u16 weir_crc_t10dif(u16 crc, const u8 *data, u32 len)
{
	while (len--)
		crc = crc << 8 ^ t10dif_table[crc >> 8 ^ *data++];
	return crc;
}

u16 weir_ip_sum(const u8 *data, u32 len)
{
	u64 sum = 0;

	for (; len >= sizeof(u32); len -= sizeof(u32), data += sizeof(u32))
		sum += get_unaligned_be32(data);
	for (u32 i = 0; i < len; i++)
		sum += data[i] << (i & 1 ? 0 : 8);
	return sum ? (sum - 1) % 0xffff + 1 : 0;
}
