// SPDX-License-Identifier: GPL-2.0
/* The CRC in each of its forms, against one that takes a bit at a time. */
#include <sys/mman.h>
#include <unistd.h>

#include "clmul.h"
#include "engine/engine.h"
#include "test.h"

#define LONGEST		4160
#define ALIGNMENTS	64
/* On each side of the data. It is more than one turn of the widest loop takes. */
#define GUARD		288
#define GUARD_BYTE	0xa5
#define ROOM		(GUARD + ALIGNMENTS + LONGEST + GUARD)

typedef u32 crc_fn(u32 crc, void *dst, const void *src, u32 len);

static void check_copies(crc_fn *fn, u32 first, const u8 *src, u32 len, u32 want)
{
	static u8 room[ROOM] __with(aligned(ALIGNMENTS));
	u8 guard[GUARD], *dst = room + GUARD + rnd_below(ALIGNMENTS);

	memset(guard, GUARD_BYTE, GUARD);
	memset(dst - GUARD, GUARD_BYTE, GUARD + len + GUARD);
	CHECK_EQ(fn(first, dst, src, len), want);
	CHECK(!memcmp(dst, src, len));
	CHECK(!memcmp(dst - GUARD, guard, GUARD) && !memcmp(dst + len, guard, GUARD));
}

static void check_lengths(crc_fn *fn, const u8 *src)
{
	u32 first = rnd_u64(), want = first, len;

	for (len = 0; len <= LONGEST; want = crc_bits(want, src + len++, 1)) {
		CHECK_EQ(fn(first, NULL, src, len), want);
		check_copies(fn, first, src, len, want);
	}
}

/* The sanitizers do not see into assembly, so the source lies between holes. */
static void check_crc(crc_fn *fn)
{
	size_t page = sysconf(_SC_PAGESIZE), size = DIV_ROUND_UP(ROOM, page) * page;
	u8 *map = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	u8 *src = map + page, *end = src + size, copy[LONGEST];
	u32 i;

	CHECK(map != MAP_FAILED && !mprotect(src, size, PROT_READ | PROT_WRITE));
	for (i = 0; i < size; i++)
		src[i] = rnd_u64();
	CHECK(!mprotect(src, size, PROT_READ));

	for (i = 0; i < ALIGNMENTS; i++)
		check_lengths(fn, src + i);
	for (i = 0; i <= LONGEST; i++)
		CHECK_EQ(fn(0, copy, end - i, i), fn(0, NULL, end - i, i));
	CHECK(!munmap(map, size + 2 * page));
}

SEEDED_TEST(crc_of_the_host, 1)
{
	sim_enter(SIM_DATA, 0);
	check_crc(weir_copy_crc);
	sim_leave();
}

/* Through every carry of the IPv4 ID, and into each bit of the PSN. */
SEEDED_TEST(crc_of_headers_is_stepped, 2)
{
	u32 header_len = options.seed & 1 ? SIM_IPV4_HEADER : SIM_IPV6_HEADER;
	u8 header[SIM_IPV6_HEADER], bth[WEIR_BTH_SIZE];
	struct weir_icrc stepped, fresh;

	sim_enter(SIM_DATA, 0);
	for (u32 bit = 0; bit <= 24; bit++) {
		rnd_fill(header, sizeof(header));
		rnd_fill(bth, sizeof(bth));
		weir_net_set_id(header, header_len, BIT(bit % 17) - 3);
		weir_icrc_init(&stepped, header, header_len);
		for (u32 i = 0; i < 8; i++) {
			put_unaligned_be32(BIT(bit) - 5 + i, bth + 8);
			weir_icrc_init(&fresh, header, header_len);
			CHECK_EQ(weir_icrc_begin(&stepped, i, bth, 100),
				 weir_icrc_begin(&fresh, i, bth, 100));
		}
	}
	sim_leave();
}

#ifdef __x86_64__
SEEDED_TEST(vector_crc_of_128_bits, 1)
{
	if (!__builtin_cpu_supports("avx") || !__builtin_cpu_supports("pclmul"))
		skip("the CPU lacks AVX or PCLMULQDQ");
	check_crc(weir_clmul_crc_128);
}

SEEDED_TEST(vector_crc_of_256_bits, 1)
{
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("vpclmulqdq"))
		skip("the CPU lacks AVX2 or VPCLMULQDQ");
	check_crc(weir_clmul_crc_256);
}

SEEDED_TEST(vector_crc_of_512_bits, 1)
{
	if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("vpclmulqdq"))
		skip("the CPU lacks AVX-512 or VPCLMULQDQ");
	check_crc(weir_clmul_crc_512);
}
#endif
