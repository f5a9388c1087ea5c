/* SPDX-License-Identifier: GPL-2.0 */
/* Flows that keep a path busy, for as long as a test lets them run. */
#ifndef SIM_STREAM_H
#define SIM_STREAM_H

#include "test.h"

#define STREAM_MESSAGE	65536

/* stream.c */

struct stream {
	struct pair pair;	/* with the requester first */
	struct buffer *local, *remote;
	const u8 *data;
	u8 opcode;
	u32 done;
	u32 kbit_per_s;		/* in the last run */
	struct stream *next;
};

/* A row of a TABLE_TEST() begins with its name. */
extern const struct stream_op {
	const char *name;
	u8 opcode;
} stream_ops[3];

struct stream *stream_add(struct stream *others, u8 opcode, struct drv_dev *from,
			  struct drv_dev *to);
u32 streams_run(struct stream *streams, u64 ns);
void streams_end(struct stream *streams);
u32 stream_kbit_per_s(u8 opcode, u64 warm_up, u64 ns);

/* tcp.c */

struct tcp;

struct tcp *tcp_start(struct drv_dev *to);
u64 tcp_bytes(const struct tcp *tcp);
void tcp_stop(struct tcp *tcp);

#endif /* SIM_STREAM_H */
