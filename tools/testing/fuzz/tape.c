// SPDX-License-Identifier: GPL-2.0
/* Writing an input. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "fuzz.h"

/* Changes that are closer than this are one. Longer ones are payload, and left out. */
#define CHANGE_GAP	64
#define MAX_CHANGE	512

/* The body is @head and then @rest. Once a record does not fit, no other is taken. */
void tape_add(struct tape *tape, u8 op, u8 arg, const void *head, u32 head_len,
	      const void *rest, u32 rest_len)
{
	const struct record rec = { .op = op, .arg = arg, .len = head_len + rest_len };
	u8 *to = tape->data + tape->len;

	tape->full |= RECORD_HEAD + head_len + rest_len > sizeof(tape->data) - tape->len;
	if (tape->full)
		return;
	memcpy(to, &rec, RECORD_HEAD);
	if (head_len)
		memcpy(to + RECORD_HEAD, head, head_len);
	if (rest_len)
		memcpy(to + RECORD_HEAD + head_len, rest, rest_len);
	tape->len += RECORD_HEAD + rec.len;
}

/* A record for each change to some memory, with its offset and its words. */
void tape_changes(struct tape *tape, u8 op, u8 arg, const u8 *now, const u8 *before, u32 size)
{
	u32 start, end, pos;

	size -= size % sizeof(u32);
	for (start = 0; start < size; start = end) {
		end = min(start + MAX_CHANGE, size);
		if (!memcmp(now + start, before + start, end - start))
			continue;

		while (now[start] == before[start])
			start++;
		for (end = start, pos = start; pos < size && pos < end + CHANGE_GAP; pos++)
			if (now[pos] != before[pos])
				end = pos + 1;
		start -= start % sizeof(u32);
		end += -end % sizeof(u32);
		if (end - start <= MAX_CHANGE)
			tape_add(tape, op, arg, &start, sizeof(start), now + start, end - start);
	}
}

/* In $WEIR_SEEDS/@fuzzer, under a name that follows from its bytes. */
void tape_save(const struct tape *tape, const char *fuzzer)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s/%08lx", getenv("WEIR_SEEDS") ?: ".", fuzzer,
		 crc32(0, tape->data, tape->len));
	file = fopen(path, "w");
	if (!file || fwrite(tape->data, 1, tape->len, file) != tape->len || fclose(file))
		err(EXIT_FAILURE, "cannot write %s", path);
}

/* The length of @data, less the zeros that a player will supply. */
u32 without_zeros(const void *data, u32 len)
{
	while (len && !((const u8 *)data)[len - 1])
		len--;
	return len;
}
