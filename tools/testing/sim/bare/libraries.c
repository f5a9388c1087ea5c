// SPDX-License-Identifier: GPL-2.0
/* A cross compiler brings only the C library. This is what we use of zlib. */
#include <zlib.h>

#include "peer.h"

unsigned long crc32(unsigned long crc, const u8 *data, u32 len)
{
	static u32 table[256];
	u32 sum = ~crc, i;

	if (!table[1])
		for (i = 0; i < ARRAY_SIZE(table); i++)
			table[i] = crc_bits(0, &(u8){ i }, 1);

	for (i = 0; i < len; i++)
		sum = sum >> 8 ^ table[(u8)sum ^ data[i]];
	return ~sum;
}
