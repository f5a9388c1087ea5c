// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's memory, by DMA address. Behind a virtual IOMMU every page is a
 * mapping of its own, so each file is mapped once, whole, and shared.
 */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "emu.h"

#define EMU_MAX_FILES		1024
#define EMU_MAX_MAPPINGS	0x100000

struct emu_file {
	dev_t dev;
	ino_t ino;
	off_t size;
	bool writable;
	u32 users;		/* the entry is free without any */
	u8 *mem;
};

struct emu_mapping {
	u64 first;
	u64 last;
	u8 *mem;
	struct emu_file *file;
};

static struct emu_file files[EMU_MAX_FILES];
static void *tree;
static u32 nr_mappings;
static const struct emu_mapping *recent;

static struct emu_file *emu_file_get(int fd, const struct stat *st, bool writable)
{
	struct emu_file *file, *unused = NULL;
	void *mem;

	for (file = files; file < files + EMU_MAX_FILES; file++) {
		if (!file->users) {
			unused = unused ?: file;
		} else if (file->dev == st->st_dev && file->ino == st->st_ino &&
			   file->size == st->st_size && file->writable == writable) {
			file->users++;
			return file;
		}
	}
	if (!unused) {
		errno = ENFILE;
		return NULL;
	}

	mem = mmap(NULL, st->st_size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
		   fd, 0);
	if (mem == MAP_FAILED)
		return NULL;
	*unused = (struct emu_file) { st->st_dev, st->st_ino, st->st_size, writable, 1, mem };
	return unused;
}

static void emu_file_put(struct emu_file *file)
{
	if (!--file->users)
		munmap(file->mem, file->size);
}

/* Mappings never overlap, so a range is equal to any one that it touches. */
static int emu_mapping_compare(const void *a, const void *b)
{
	const struct emu_mapping *x = a, *y = b;

	return (x->first > y->last) - (x->last < y->first);
}

static struct emu_mapping *emu_mapping_find(u64 first, u64 last)
{
	const struct emu_mapping range = { .first = first, .last = last };
	struct emu_mapping **node = tfind(&range, &tree, emu_mapping_compare);

	return node ? *node : NULL;
}

/* Every mapping that the range touches goes, whole. */
void emu_memory_unmap(u64 first, u64 last)
{
	struct emu_mapping *mapping;

	recent = NULL;
	while ((mapping = emu_mapping_find(first, last))) {
		tdelete(mapping, &tree, emu_mapping_compare);
		emu_file_put(mapping->file);
		free(mapping);
		nr_mappings--;
	}
}

/* The range is of whole pages, and does not wrap. With no @fd it stays out of reach. */
int emu_memory_map(u64 iova, u64 size, bool writable, int fd, u64 offset)
{
	struct emu_mapping *mapping;
	struct emu_file *file;
	struct stat st;

	if (emu_mapping_find(iova, iova + size - 1))
		return -EEXIST;
	if (fd < 0)
		return 0;
	if (fstat(fd, &st))
		return -errno;
	/* Another device's registers, say. They stay out of reach. */
	if (!S_ISREG(st.st_mode))
		return 0;
	if (offset > (u64)st.st_size || size > st.st_size - offset)
		return -ERANGE;
	if (nr_mappings == EMU_MAX_MAPPINGS)
		return -ENOSPC;

	file = emu_file_get(fd, &st, writable);
	if (!file)
		return -errno;
	mapping = malloc(sizeof(*mapping));
	if (mapping) {
		*mapping = (struct emu_mapping) { iova, iova + size - 1, file->mem + offset, file };
		if (tsearch(mapping, &tree, emu_mapping_compare)) {
			nr_mappings++;
			return 0;
		}
	}
	free(mapping);
	emu_file_put(file);
	return -ENOMEM;
}

u32 emu_memory_mappings(void)
{
	return nr_mappings;
}

void *weir_plat_map(struct weir_plat *plat, u64 addr, u32 len, bool write)
{
	const char *cause;

	if (!recent || addr < recent->first || addr > recent->last)
		recent = emu_mapping_find(addr, addr);

	if (!emu.bus_master)
		cause = "the function is not a bus master";
	else if (!recent || (len && len - 1 > recent->last - addr))
		cause = "no shared memory is mapped there";
	else if (write && !recent->file->writable)
		cause = "it is mapped for reading only";
	else
		return recent->mem + (addr - recent->first);

	emu_count(WEIR_PCI_CNT_DMA_FAULTS);
	emu_complain("cannot reach %u bytes at %#llx: %s", len, addr, cause);
	return NULL;
}

/* From the guest to @buf, or with @write the other way. */
bool emu_memory_copy(void *buf, u64 addr, u32 len, bool write)
{
	u32 part;

	for (; len; len -= part, addr += part, buf += part) {
		void *mem;

		part = weir_page_part(addr, len);
		mem = weir_plat_map(&emu.plat, addr, part, write);
		if (!mem)
			return false;
		memcpy(write ? mem : buf, write ? buf : mem, part);
	}
	return true;
}
