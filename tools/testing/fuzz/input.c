// SPDX-License-Identifier: GPL-2.0
/* Reading an input. */
#include "fuzz.h"

bool record_next(struct record *rec, const u8 **data, size_t *size)
{
	if (*size < RECORD_HEAD)
		return false;

	memcpy(rec, *data, RECORD_HEAD);
	rec->len = min(rec->len, *size - RECORD_HEAD);
	rec->body = *data + RECORD_HEAD;
	*data += RECORD_HEAD + rec->len;
	*size -= RECORD_HEAD + rec->len;
	return true;
}

/* The next @size bytes of the body. */
void record_take(struct record *rec, void *to, size_t size)
{
	size_t len = min(size, rec->len);

	memcpy(to, rec->body, len);
	memset(to + len, 0, size - len);
	rec->body += len;
	rec->len -= len;
}

u32 record_word(struct record *rec)
{
	u32 word;

	record_take(rec, &word, sizeof(word));
	return word;
}

void input_play(const u8 *data, size_t size, const player_t *players, u32 count)
{
	struct record rec;

	while (record_next(&rec, &data, &size))
		players[rec.op % count](&rec);
}
