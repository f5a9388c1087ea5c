/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fake function for the driver to run on. It answers commands and does nothing
 * else: the test reads the descriptors, and writes the completions and events.
 * It finds every ring as a device would, from the commands alone.
 */
#ifndef WEIR_TESTS_FAKE_H
#define WEIR_TESTS_FAKE_H

#include <linux/weir/bus.h>
#include <rdma/weir-hw.h>

#include "cross.h"

#define FAKE_VECTORS		2
#define FAKE_COMP_VECTOR	1
/* Added to an object's number, it gives its serial. */
#define FAKE_SERIAL		0x5152535400000000ULL

struct fake_ring {
	void **pages;
	struct weir_record *record;
	u8 log_depth;
	u8 log_stride;
	/* CQ, EQ: the next entry to write. */
	u32 index;
};

/* A CQ, a QP or an SRQ. */
struct fake_object {
	u32 number;
	u32 handle;
	union {
		struct fake_ring cq;
		struct fake_ring sq;
	};
	struct fake_ring rq;
	u8 state;
};

struct fake {
	struct kunit *test;
	struct weir_bus bus;
	struct ib_device *dev;
	unsigned int first_irq;

	/* A test may set these. */
	u32 magic;
	u32 version;
	u32 status;
	u32 nr_vectors;
	u32 features;
	/* If positive, the count of the query of the port that is the first to find it down. */
	int port_fails_at;
	/* Leave commands unanswered. */
	bool silent;
	/* Answer commands with this opcode with @refusal. */
	u8 refused_opcode;
	u8 refusal;
	/* If positive, the count of the DMA allocation that will fail. */
	int failing_alloc;
	/* The same for a command, which gets @refusal or, without one, is its last. */
	int failing_command;

	/* What the driver has done. */
	atomic_t live_allocs;
	int live_objects;	/* keys and attachments too */
	unsigned int releases;
	int port_queries;
	unsigned int doorbells;
	u32 doorbell_offset;
	u32 doorbell_value;

	u64 cmdq;
	u32 cmd_index;
	u32 next_number;
	struct fake_ring eqs[FAKE_VECTORS];
	struct xarray objects;
};

struct fake *fake_create(struct kunit *test);
int fake_add(struct fake *fake);
void fake_remove(struct fake *fake);
struct fake *fake_start(struct kunit *test);
int fake_test_init(struct kunit *test);

struct wt_end *fake_end(struct fake *fake, const struct wt_opts *opts);
struct fake_object *fake_qp(struct wt_end *end);
struct fake_object *fake_cq(struct wt_end *end);
void *fake_entry(const struct fake_ring *ring, u32 index);
void fake_write_cqe(struct wt_end *end, struct weir_cqe cqe);
void fake_complete(struct wt_end *end, u32 index, u32 ctrl);
void fake_write_eqe(struct fake *fake, u32 vector, u32 type, const struct fake_object *obj);
void fake_interrupt(struct fake *fake, u32 vector);

#endif /* WEIR_TESTS_FAKE_H */
