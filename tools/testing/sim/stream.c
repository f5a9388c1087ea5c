// SPDX-License-Identifier: GPL-2.0
/* Connections that keep their send queues full of one message. */
#include "stream.h"

/* A run polls the CQs so often. */
#define POLLS	4000

const struct stream_op stream_ops[] = {
	{ "write", WEIR_OP_WRITE }, { "read", WEIR_OP_READ }, { "send", WEIR_OP_SEND },
};

/* The data goes @from one device @to the other, whichever asks. It has config's depth. */
struct stream *stream_add(struct stream *others, u8 opcode, struct drv_dev *from,
			  struct drv_dev *to)
{
	struct stream *s = sim_zalloc(sizeof(*s));
	bool reads = opcode == WEIR_OP_READ;

	s->pair = reads ? pair_between(to, from) : pair_between(from, to);
	s->local = buffer_mr(s->pair.a->dev, STREAM_MESSAGE, FULL_ACCESS);
	s->remote = buffer_mr(s->pair.b->dev, STREAM_MESSAGE, FULL_ACCESS);
	s->data = buffer_bytes(reads ? s->remote : s->local);
	s->opcode = opcode;
	s->next = others;
	return s;
}

static void stream_poll(struct stream *s)
{
	struct weir_cqe cqe;

	while (drv_cq_poll(s->pair.b->recv_cq, &cqe))
		CHECK_EQ(cqe_status(&cqe), WEIR_WC_SUCCESS);
	for (; drv_cq_poll(s->pair.a->send_cq, &cqe); s->done++)
		CHECK_EQ(cqe_status(&cqe), WEIR_WC_SUCCESS);
}

static void stream_fill(struct stream *s)
{
	while (s->pair.a->sq.index - s->done < BIT(s->pair.a->sq.attr.log_depth)) {
		if (s->opcode == WEIR_OP_SEND) {
			post_recv(s->pair.b, s->remote);
			post(s->pair.a, wr_send(s->local));
		} else {
			post(s->pair.a, wr_rdma(s->opcode, s->local, s->remote));
		}
	}
}

/* Returns the goodput of all of them together, in kbit/s. */
u32 streams_run(struct stream *streams, u64 ns)
{
	u64 messages = 0;
	struct stream *s;
	u32 i;

	for (s = streams; s; s = s->next)
		s->kbit_per_s = s->done;
	for (i = 0; i < POLLS; i++) {
		for (s = streams; s; s = s->next)
			stream_fill(s);
		sim_run(ns / POLLS);
		for (s = streams; s; s = s->next)
			stream_poll(s);
	}
	for (s = streams; s; s = s->next) {
		messages += s->done - s->kbit_per_s;
		s->kbit_per_s = 8ULL * STREAM_MESSAGE * (s->done - s->kbit_per_s) * MSEC / ns;
	}
	return 8 * STREAM_MESSAGE * messages * MSEC / ns;
}

/* Check their data, and destroy them with whatever is in flight. */
void streams_end(struct stream *streams)
{
	struct stream *s;

	for (s = streams; s; s = s->next) {
		CHECK(s->done);
		CHECK(buffer_holds(s->local, s->data) && buffer_holds(s->remote, s->data));
		qp_destroy(s->pair.a);
		qp_destroy(s->pair.b);
	}
	sim_run(sim_net.mbit_per_s ? 8 * USEC * sim_net.queue / sim_net.mbit_per_s : 0);
}

/* Of one new stream from dev_a to dev_b. */
u32 stream_kbit_per_s(u8 opcode, u64 warm_up, u64 ns)
{
	struct stream *s = stream_add(NULL, opcode, dev_a, dev_b);
	u32 rate;

	if (warm_up)
		streams_run(s, warm_up);
	rate = streams_run(s, ns);
	streams_end(s);
	return rate;
}
