// SPDX-License-Identifier: GPL-2.0
/*
 * Streams of WRITEs, READs or SENDs, and a ping-pong. Completion handlers post the
 * next requests, one call for each, so no thread takes part.
 */
#include <linux/random.h>

#include "bench.h"

/* One end's memory. All of its operations use the same bytes. */
struct stream_end {
	struct conn *conn;
	struct conn_buffer buf;
	struct ib_cqe sent;
	struct ib_cqe received;
	struct ib_mr *mr;
};

/* Handlers may keep the thread from running, so whoever sees the time up stops it. */
struct stream_clock {
	struct bench *b;
	unsigned long end;	/* in jiffies */
	int stopped;
};

struct stream {
	struct stream_clock *clock;
	struct stream_end client, server;
	enum ib_wr_opcode opcode;
	bool echo;		/* the server answers each SEND */
	u32 depth;

	/* Protects the counts, against the handlers of the two ends. */
	spinlock_t lock;
	u64 posted;
	u64 completed;
	u64 delivered;		/* SENDs, or their echoes, that have been received */
	u64 in_time;		/* operations that ended before the clock stopped */
	bool idle;
};

static int stream_post_send(struct stream *s, struct stream_end *end)
{
	struct ib_rdma_wr wr = {
		.wr.wr_cqe = &end->sent,
		.wr.sg_list = &end->buf.sge,
		.wr.num_sge = 1,
		.wr.opcode = s->opcode,
		.wr.send_flags = IB_SEND_SIGNALED,
	};
	struct ib_sge sink = end->buf.sge;

	if (s->opcode != IB_WR_SEND) {
		wr.remote_addr = s->server.mr->iova;
		wr.rkey = s->server.mr->rkey;
	}
	/* On iWARP a READ needs a key that the peer can write with. */
	if (s->opcode == IB_WR_RDMA_READ) {
		sink.lkey = end->mr->lkey;
		wr.wr.sg_list = &sink;
	}
	return ib_post_send(end->conn->qp, &wr.wr, NULL);
}

static int stream_post_recv(struct stream_end *end)
{
	struct ib_recv_wr wr = { .wr_cqe = &end->received, .sg_list = &end->buf.sge, .num_sge = 1 };

	return ib_post_recv(end->conn->qp, &wr, NULL);
}

static void stream_clock_stop(struct stream_clock *clock)
{
	if (!xchg(&clock->stopped, true))
		bench_stop(clock->b);
}

static u64 stream_ended(const struct stream *s)
{
	return s->opcode == IB_WR_SEND ? min(s->completed, s->delivered) : s->completed;
}

/* Count one more in *@count, if there is one, and fill the room that it makes. */
static void stream_advance(struct stream *s, u64 *count)
{
	u32 room = 0;
	bool idle;
	int err;

	if (time_after_eq(jiffies, s->clock->end))
		stream_clock_stop(s->clock);

	spin_lock_bh(&s->lock);
	if (count)
		WRITE_ONCE(*count, *count + 1);
	if (!READ_ONCE(s->clock->stopped)) {
		s->in_time = stream_ended(s);
		room = s->depth - (s->posted - s->in_time);
	}
	s->posted += room;
	idle = s->posted == stream_ended(s);
	spin_unlock_bh(&s->lock);

	while (room--) {
		err = stream_post_send(s, &s->client);
		if (err)
			conn_fail(s->client.conn, err);
	}
	if (idle)
		conn_signal(s->client.conn, &s->idle);
}

static void stream_client_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	struct stream *s = container_of(wc->wr_cqe, struct stream, client.sent);

	if (conn_succeeded(s->client.conn, wc))
		stream_advance(s, &s->completed);
}

static void stream_server_sent(struct ib_cq *cq, struct ib_wc *wc)
{
	conn_succeeded(cq->cq_context, wc);
}

/* Returns false if the stream has failed. */
static bool stream_receive(struct stream_end *end, const struct ib_wc *wc)
{
	int err;

	if (!conn_succeeded(end->conn, wc))
		return false;
	err = wc->byte_len == end->buf.size ? stream_post_recv(end) : -EPROTO;
	if (err)
		conn_fail(end->conn, err);
	return !err;
}

static void stream_client_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct stream *s = container_of(wc->wr_cqe, struct stream, client.received);

	if (stream_receive(&s->client, wc))
		stream_advance(s, &s->delivered);
}

static void stream_server_received(struct ib_cq *cq, struct ib_wc *wc)
{
	struct stream *s = container_of(wc->wr_cqe, struct stream, server.received);
	int err;

	if (!stream_receive(&s->server, wc))
		return;
	if (!s->echo) {
		stream_advance(s, &s->delivered);
		return;
	}
	err = stream_post_send(s, &s->server);
	if (err)
		conn_fail(s->server.conn, err);
}

static int stream_register(struct stream_end *end)
{
	u32 pages = PFN_UP(offset_in_page(end->buf.sge.addr) + end->buf.size);
	struct ib_mr *mr = ib_alloc_mr(end->conn->pd, IB_MR_TYPE_MEM_REG, pages);
	struct ib_reg_wr wr = {
		.wr.wr_cqe = &end->conn->tx.cqe,
		.wr.opcode = IB_WR_REG_MR,
		.wr.send_flags = IB_SEND_SIGNALED,
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ,
	};
	struct scatterlist sg;

	if (IS_ERR(mr))
		return PTR_ERR(mr);
	end->mr = mr;

	sg_init_one(&sg, end->buf.data, end->buf.size);
	sg_dma_address(&sg) = end->buf.sge.addr;
	sg_dma_len(&sg) = end->buf.size;
	if (ib_map_mr_sg(mr, &sg, 1, NULL, PAGE_SIZE) != 1)
		return -EINVAL;
	wr.key = mr->rkey;
	return ib_post_send(end->conn->qp, &wr.wr, NULL) ?: conn_wait_sent(end->conn);
}

static int stream_end_setup(struct stream *s, struct stream_end *end, u32 size, bool source)
{
	int err = conn_buffer_init(&end->buf, end->conn->pd, size);
	u32 i;

	if (err)
		return err;
	if (source)
		get_random_bytes(end->buf.data, size);
	ib_dma_sync_single_for_device(end->conn->pd->device, end->buf.sge.addr, size,
				      DMA_BIDIRECTIONAL);

	if (s->opcode != IB_WR_SEND)
		return stream_register(end);
	for (i = 0; !err && i < s->depth; i++)
		err = stream_post_recv(end);
	return err;
}

/* On failure, stream_end_free() undoes whatever was done. */
static int stream_setup(struct stream *s, const struct bench *b, const struct bench_pair *pair)
{
	bool reads = s->opcode == IB_WR_RDMA_READ;

	spin_lock_init(&s->lock);
	s->depth = b->depth;
	s->client.conn = pair->client;
	s->client.sent.done = stream_client_sent;
	s->client.received.done = stream_client_received;
	s->server.conn = pair->server;
	s->server.sent.done = stream_server_sent;
	s->server.received.done = stream_server_received;
	return stream_end_setup(s, &s->client, b->size, !reads) ?:
	       stream_end_setup(s, &s->server, b->size, reads);
}

static void stream_end_free(struct stream_end *end)
{
	if (end->mr)
		ib_dereg_mr(end->mr);
	if (end->conn)
		conn_buffer_free(&end->buf, end->conn->pd);
}

static const void *stream_data(const struct stream_end *end)
{
	ib_dma_sync_single_for_cpu(end->conn->pd->device, end->buf.sge.addr, end->buf.size,
				   DMA_BIDIRECTIONAL);
	return end->buf.data;
}

/* On a slow machine, the last requests of many streams outlast one wait. */
static int stream_wait_idle(struct stream *s)
{
	u64 completed;
	int err;

	do {
		completed = READ_ONCE(s->completed);
		err = conn_wait(s->client.conn, &s->idle);
	} while (err == -ETIMEDOUT && READ_ONCE(s->completed) != completed);
	return err;
}

/* What is still in flight when the time is up does not count. */
static int stream_measure(struct bench *b, struct stream *streams, struct stream_clock *clock)
{
	struct stream *s, *end = streams + b->nr_pairs;
	struct conn *first = b->pairs->client;
	int err = 0;

	local_bh_disable();
	bench_start(b);
	clock->end = jiffies + msecs_to_jiffies(ktime_to_ms(b->duration));
	for (s = streams; s < end; s++)
		stream_advance(s, NULL);
	local_bh_enable();
	wait_event_interruptible_timeout(first->wait, READ_ONCE(first->error),
					 msecs_to_jiffies(ktime_to_ms(b->duration)));
	stream_clock_stop(clock);

	b->least = U64_MAX;
	for (s = streams; !err && s < end; s++) {
		err = stream_wait_idle(s);
		b->ops += s->in_time;
		b->least = min(b->least, s->in_time);
		b->most = max(b->most, s->in_time);
		if (!err && memcmp(stream_data(&s->client), stream_data(&s->server), b->size))
			err = -EILSEQ;
	}
	return err;
}

static int bench_stream(struct bench *b, enum ib_wr_opcode opcode, bool echo)
{
	struct stream *streams = kvcalloc(b->nr_pairs, sizeof(*streams), GFP_KERNEL);
	struct stream_clock clock = { .b = b };
	int err = 0;
	u32 i;

	if (!streams)
		return -ENOMEM;
	for (i = 0; !err && i < b->nr_pairs; i++) {
		streams[i].clock = &clock;
		streams[i].opcode = opcode;
		streams[i].echo = echo;
		err = stream_setup(&streams[i], b, &b->pairs[i]);
	}
	if (!err)
		err = stream_measure(b, streams, &clock);

	/* A handler may post behind the first drain, but none is left to after it. */
	stream_clock_stop(&clock);
	bench_drain(b);
	bench_drain(b);
	for (i = 0; i < b->nr_pairs; i++) {
		stream_end_free(&streams[i].client);
		stream_end_free(&streams[i].server);
	}
	kvfree(streams);
	return err;
}

int bench_write(struct bench *b)
{
	return bench_stream(b, IB_WR_RDMA_WRITE, false);
}

int bench_read(struct bench *b)
{
	return bench_stream(b, IB_WR_RDMA_READ, false);
}

int bench_send(struct bench *b)
{
	return bench_stream(b, IB_WR_SEND, false);
}

/* An operation is a SEND and its echo. */
int bench_latency(struct bench *b)
{
	return bench_stream(b, IB_WR_SEND, true);
}
