// SPDX-License-Identifier: GPL-2.0
/* The guest's memory, and a plain list of its mappings that every DMA is held to. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emu.h"
#include "emulated.h"

#define GUEST_PAGES	(GUEST_SIZE / WEIR_PAGE_SIZE)
#define MAX_MAPPINGS	(INPUT_SIZE / RECORD_HEAD)

WRAP(emu_memory_map);
WRAP(emu_memory_unmap);
WRAP(emu_memory_copy);
WRAP(weir_plat_map);

static struct mapping {
	u64 first;
	u64 last;
	u64 offset;
	bool writable;
} mappings[MAX_MAPPINGS];
static u32 nr_mappings;

static u8 *memory;
static bool written[GUEST_PAGES];

/* Its position is at its end and it cannot grow, so it is harmless as an eventfd. */
int guest_open(void)
{
	int fd = memfd_create("guest", MFD_ALLOW_SEALING);

	CHECK(!ftruncate(fd, GUEST_SIZE) && !fcntl(fd, F_ADD_SEALS, F_SEAL_GROW));
	CHECK_EQ(lseek(fd, 0, SEEK_END), GUEST_SIZE);
	memory = mmap(NULL, GUEST_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED);
	return fd;
}

static void note_written(u64 offset, u32 len)
{
	for (u64 page = offset / WEIR_PAGE_SIZE; page * WEIR_PAGE_SIZE < offset + len; page++)
		written[page] = true;
}

void guest_store(u32 offset, const u8 *data, u32 len)
{
	offset %= GUEST_SIZE;
	len = min(len, GUEST_SIZE - offset);
	memcpy(memory + offset, data, len);
	note_written(offset, len);
}

/* Zero it again. The pages beside those that were open to writing must be zero still. */
void guest_wipe(void)
{
	static const u8 zeros[WEIR_PAGE_SIZE];

	CHECK_EQ(nr_mappings, 0);
	for (u32 page = 0; page < GUEST_PAGES; page++) {
		u8 *bytes = memory + page * WEIR_PAGE_SIZE;

		if (written[page])
			memset(bytes, 0, WEIR_PAGE_SIZE);
		else if ((written[(page + 1) % GUEST_PAGES] || written[(page - 1) % GUEST_PAGES]) &&
			 memcmp(bytes, zeros, WEIR_PAGE_SIZE))
			FAIL("the device has written to page %u", page);
	}
	memset(written, 0, sizeof(written));
}

static struct mapping *overlap(u64 first, u64 last)
{
	for (struct mapping *m = mappings; m < mappings + nr_mappings; m++)
		if (m->first <= last && first <= m->last)
			return m;
	return NULL;
}

void __wrap_emu_memory_unmap(u64 first, u64 last)
{
	struct mapping *m;

	while ((m = overlap(first, last)))
		*m = mappings[--nr_mappings];
	__real_emu_memory_unmap(first, last);
	CHECK_EQ(emu_memory_mappings(), nr_mappings);
}

int __wrap_emu_memory_map(u64 iova, u64 size, bool writable, int fd, u64 offset)
{
	int err = __real_emu_memory_map(iova, size, writable, fd, offset);
	struct stat st;

	CHECK_EQ(err == -EEXIST, !!overlap(iova, iova + size - 1));
	if (!err && !fstat(fd, &st) && st.st_size == GUEST_SIZE) {
		CHECK(offset < GUEST_SIZE && size <= GUEST_SIZE - offset);
		mappings[nr_mappings++] = (struct mapping) {
			iova, iova + size - 1, offset, writable
		};
	}
	CHECK_EQ(emu_memory_mappings(), nr_mappings);
	return err;
}

/* Our own view of the bytes, if the device may reach them. */
static const u8 *reach(u64 addr, u32 len, bool write)
{
	const struct mapping *m = overlap(addr, addr);
	u64 offset;

	if (!m || !emu.bus_master || len > m->last - addr + 1 || write > m->writable)
		return NULL;
	offset = m->offset + (addr - m->first);
	if (write)
		note_written(offset, len);
	return memory + offset;
}

void *__wrap_weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	void *got = __real_weir_plat_map(plat, addr, len, write);
	const u8 *want = reach(addr, len, write);

	if (!got != !want || (got && memcmp(got, want, len)))
		FAIL("%u bytes at %#llx are %s", len, addr, got ? "a stray DMA" : "refused");
	inproc_spend(len >= WEIR_PAGE_SIZE / 4);
	return got;
}

bool __wrap_emu_memory_copy(void *buf, u64 addr, u32 len, bool write)
{
	bool done = __real_emu_memory_copy(buf, addr, len, write);
	u32 part;

	for (; len; len -= part, addr += part) {
		part = weir_page_part(addr, len);
		if (!reach(addr, part, write))
			break;
	}
	CHECK_EQ(done, !len);
	return done;
}
