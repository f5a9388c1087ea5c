/* SPDX-License-Identifier: GPL-2.0 */
/* Fields of 32-bit words. A mask is one run of set bits. */
#ifndef _TOOLS_LINUX_BITFIELD_H
#define _TOOLS_LINUX_BITFIELD_H

#include <asm/byteorder.h>

static inline u32 __field_get(u32 mask, u32 word)
{
	return (word & mask) >> __builtin_ctz(mask);
}

static inline u32 __field_prep(u32 mask, u32 value)
{
	return value << __builtin_ctz(mask) & mask;
}

#define FIELD_GET(mask, word)		__field_get(mask, word)
#define FIELD_PREP(mask, value)		__field_prep(mask, value)
#define le32_get_bits(word, mask)	FIELD_GET(mask, le32_to_cpu(word))
#define le32_encode_bits(value, mask)	cpu_to_le32(FIELD_PREP(mask, value))

#endif /* _TOOLS_LINUX_BITFIELD_H */
