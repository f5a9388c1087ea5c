// SPDX-License-Identifier: GPL-2.0
/* The vector CRC, against one that takes a bit at a time. */
#include <sys/mman.h>
#include <unistd.h>

#include "clmul.h"
#include "test.h"

#ifdef __x86_64__

#define LONGEST		4160
#define ALIGNMENTS	32
/* On each side of the data. It is more than one turn of the widest loop takes. */
#define GUARD		160
#define GUARD_BYTE	0xa5
#define ROOM		(GUARD + ALIGNMENTS + LONGEST + GUARD)

typedef u32 crc_fn(u32 crc, void *dst, const void *src, u32 len);

static void check_copies(crc_fn *fn, u32 first, const u8 *src, u32 len, u32 want)
{
	static u8 room[ROOM] __with(aligned(ALIGNMENTS));
	u8 guard[GUARD], *dst;

	memset(guard, GUARD_BYTE, GUARD);
	for (dst = room + GUARD; dst < room + GUARD + ALIGNMENTS; dst++) {
		memset(dst - GUARD, GUARD_BYTE, GUARD + len + GUARD);
		CHECK_EQ(fn(first, dst, src, len), want);
		CHECK(!memcmp(dst, src, len));
		CHECK(!memcmp(dst - GUARD, guard, GUARD) && !memcmp(dst + len, guard, GUARD));
	}
}

static void check_lengths(crc_fn *fn, const u8 *src)
{
	u32 first = rnd_u64(), want = first, len;

	for (len = WEIR_CLMUL_UNIT; len <= LONGEST; len += WEIR_CLMUL_UNIT) {
		want = crc_bits(want, src + len - WEIR_CLMUL_UNIT, WEIR_CLMUL_UNIT);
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
	for (i = WEIR_CLMUL_UNIT; i <= LONGEST; i += WEIR_CLMUL_UNIT)
		CHECK_EQ(fn(0, copy, end - i, i), fn(0, NULL, end - i, i));
	CHECK(!munmap(map, size + 2 * page));
}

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

#else

SEEDED_TEST(vector_crc, 1)
{
	skip("it is only for x86-64");
}

#endif
