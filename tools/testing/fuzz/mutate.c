// SPDX-License-Identifier: GPL-2.0
/* Mutations that leave the other records of an input whole. */
#include "fuzz.h"
#include "rnd.h"

#define MAX_FIELD	8
#define MAX_GROWTH	64
#define MAX_RUN		8

struct input {
	u8 *data;
	size_t size;
	size_t room;
};

/* The offset after @count records from @start on. */
static size_t skip(const u8 *data, size_t size, size_t start, u32 count)
{
	const u8 *pos = data + start;
	struct record rec;

	size -= start;
	while (count-- && record_next(&rec, &pos, &size))
		;
	return pos - data;
}

/* The offset of a record or, with @or_end, perhaps that after the last. */
static size_t pick(const u8 *data, size_t size, bool or_end)
{
	const u8 *pos = data;
	size_t left = size;
	struct record rec;
	u32 count = or_end;

	while (record_next(&rec, &pos, &left))
		count++;
	return skip(data, size, 0, rnd_below(count ?: 1));
}

/* Put @len bytes of @with in the place of those from @start to @end, if they fit. */
static void replace(struct input *in, size_t start, size_t end, const u8 *with, size_t len)
{
	if (in->size - (end - start) + len > in->room)
		return;
	memmove(in->data + start + len, in->data + end, in->size - end);
	memcpy(in->data + start, with, len);
	in->size += len - (end - start);
}

/* A few records of @from, which may be the input itself. */
static void insert_run(struct input *in, const u8 *from, size_t size)
{
	size_t start = pick(from, size, false), at = pick(in->data, in->size, true);
	size_t len = min(skip(from, size, start, 1 + rnd_below(MAX_RUN)) - start, INPUT_SIZE);
	u8 copy[INPUT_SIZE];

	replace(in, at, at, memcpy(copy, from + start, len), len);
}

/* Step a word of either byte order over a bound, or set it to one. Most zeros are padding. */
static void mutate_word(u8 *body, size_t len)
{
	u8 *at = body + rnd_below(len / sizeof(u32)) * sizeof(u32);
	bool swapped = !rnd_below(3);
	u32 word;

	for (u32 tries = rnd_below(8); tries && !get_unaligned_le32(at); tries--)
		at = body + rnd_below(len / sizeof(u32)) * sizeof(u32);
	word = swapped ? get_unaligned_be32(at) : get_unaligned_le32(at);
	if (!rnd_below(4))
		word = (u32)(1ULL << rnd_below(33)) + rnd_below(3) - 1;
	else
		word += (rnd_below(2) ? 1 : -1) * (1 + rnd_below(rnd_below(2) ? 1 : 8));
	if (swapped)
		put_unaligned_be32(word, at);
	else
		put_unaligned_le32(word, at);
}

/* Returns the new length. Most changes leave every field where it is. */
static size_t mutate_body(u8 *body, size_t len, size_t room)
{
	size_t at = rnd_below(len ?: 1), more = min(1 + rnd_below(MAX_GROWTH), room - len);

	switch (len < sizeof(u32) ? rnd_below(2) : rnd_below(12)) {
	case 0:
		memset(body + len, 0, more);
		if (more)
			body[len + rnd_below(more)] = rnd_below(256);
		return len + more;
	case 1:
		return len ? mutate_bytes(body, len, len + more) : 0;
	case 2:
		body[at] += rnd_below(9) - 4;
		return len;
	case 3 ... 7:
		mutate_word(body, len);
		return len;
	default:
		at -= at % (1 << rnd_below(3));
		more = min(1 + rnd_below(MAX_FIELD), len - at);
		mutate_bytes(body + at, more, more);
		return len;
	}
}

size_t mutate(u8 *data, size_t size, size_t room, unsigned int seed)
{
	struct input in = { data, size, room };
	u8 copy[RECORD_HEAD + INPUT_SIZE];
	struct record rec = {};
	size_t start, end;
	const u8 *pos;

	rnd_seed(seed);
	/* The first records set up, and a change there mostly spoils all the rest. */
	start = pick(data, size, false);
	start = max(start, pick(data, size, false));
	pos = data + start;
	size -= start;
	if (record_next(&rec, &pos, &size)) {
		rec.len = min(rec.len, INPUT_SIZE);
		memcpy(copy + RECORD_HEAD, rec.body, rec.len);
	}
	end = pos - data;

	switch (rnd_below(16)) {
	case 0:
		replace(&in, start, end, copy, 0);
		return in.size;
	case 1:
		insert_run(&in, data, in.size);
		return in.size;
	case 2:
		/* A new record, with this one's body. */
		rec.op = rnd_below(256);
		end = start;
		break;
	case 3:
		rec.arg ^= 1 << rnd_below(8);
		break;
	default:
		rec.len = mutate_body(copy + RECORD_HEAD, rec.len, INPUT_SIZE);
	}
	replace(&in, start, end, memcpy(copy, &rec, RECORD_HEAD), RECORD_HEAD + rec.len);
	return in.size;
}

/* libFuzzer would make this every other mutation, unless it is refused. */
size_t cross_over(const u8 *a, size_t a_size, const u8 *b, size_t b_size, u8 *out, size_t room,
		  unsigned int seed)
{
	struct input in = { out, min(a_size, room), room };

	rnd_seed(seed);
	if (rnd_below(6))
		return 0;
	memcpy(out, a, in.size);
	insert_run(&in, b, b_size);
	return in.size;
}
