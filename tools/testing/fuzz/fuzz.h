/* SPDX-License-Identifier: GPL-2.0 */
/* What the fuzzers and their recorders share; see Documentation/develop/fuzzing.rst. */
#ifndef FUZZ_H
#define FUZZ_H

#include <linux/compiler.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#define DECLARE(...)	__VA_ARGS__
/* Calls of @fn from other files go to __wrap_@fn. The Makefile tells the linker. */
#define WRAP(fn)	DECLARE(typeof(fn) __real_##fn, __wrap_##fn)

#define INPUT_SIZE	8192
#define RECORD_HEAD	4

/*
 * An input is a row of these. Any bytes are a valid one: an operation counts modulo
 * the number that its fuzzer has, and what a body lacks reads as zero.
 */
struct record {
	u8 op;
	u8 arg;
	u16 len;
	const u8 *body;
};

/* input.c */

typedef void (*player_t)(struct record *rec);

bool record_next(struct record *rec, const u8 **data, size_t *size);
void record_take(struct record *rec, void *to, size_t size);
u32 record_word(struct record *rec);
void input_play(const u8 *data, size_t size, const player_t *players, u32 count);

/* hooks.c */

void numbers_restart(void);
void icrc_seal(const u8 *header, u32 header_len, u8 *data, u32 len);

/* tape.c, for the recorders */

struct tape {
	u8 data[INPUT_SIZE];
	u32 len;
	bool full;
};

void tape_add(struct tape *tape, u8 op, u8 arg, const void *head, u32 head_len,
	      const void *rest, u32 rest_len);
void tape_changes(struct tape *tape, u8 op, u8 arg, const u8 *now, const u8 *before, u32 size);
void tape_save(const struct tape *tape, const char *fuzzer);
u32 without_zeros(const void *data, u32 len);

/* libFuzzer's interface */

int fuzz_start(int *argc, char ***argv) asm("LLVMFuzzerInitialize");
int fuzz_one(const u8 *data, size_t size) asm("LLVMFuzzerTestOneInput");
size_t mutate_bytes(u8 *data, size_t size, size_t room) asm("LLVMFuzzerMutate");
size_t mutate(u8 *data, size_t size, size_t room, unsigned int seed) asm("LLVMFuzzerCustomMutator");
size_t cross_over(const u8 *a, size_t a_size, const u8 *b, size_t b_size, u8 *out, size_t room,
		  unsigned int seed) asm("LLVMFuzzerCustomCrossOver");

#endif /* FUZZ_H */
