// SPDX-License-Identifier: GPL-2.0
/* How the engine's host differs from the usual one, on either platform. */
#include "engine/engine.h"
#include "fuzz.h"

/* The page list of one region could take 512 MiB, and seconds. */
#define MAX_ALLOCATION	0x20000

WRAP(weir_random);
WRAP(weir_alloc);
WRAP(weir_free);

static u32 last_number;

void numbers_restart(void)
{
	last_number = 0;
}

/* Keys and the numbers of objects count up, so that an input can name live ones. */
u32 __wrap_weir_random(void)
{
	return ++last_number;
}

void *__wrap_weir_alloc(size_t size)
{
	return size > MAX_ALLOCATION ? NULL : __real_weir_alloc(size);
}

/* A device frees 14,000 null pointers as it ends, and ASan takes a stack trace for each. */
__with(no_sanitize("address", "undefined")) void __wrap_weir_free(void *mem)
{
	if (mem)
		__real_weir_free(mem);
}

/* Make the ICRC of a UDP payload right, if it has room for one. */
void icrc_seal(const u8 *header, u32 header_len, u8 *data, u32 len)
{
	struct weir_icrc icrc;
	u32 crc;

	if (len < WEIR_BTH_SIZE + WEIR_ICRC_SIZE)
		return;
	weir_icrc_init(&icrc, header, header_len);
	crc = weir_icrc_begin(&icrc, 0, data, len);
	crc = weir_crc(crc, data + WEIR_BTH_SIZE, len - WEIR_BTH_SIZE - WEIR_ICRC_SIZE);
	put_unaligned_le32(~crc, data + len - WEIR_ICRC_SIZE);
}
