// SPDX-License-Identifier: GPL-2.0
/* What goes wrong in chaos.h. A fault notes in the model what it may explain. */
#include "chaos.h"

/* The longer of the two ACK time-outs in use. */
#define TIMEOUT		(4096ULL << 10)
/* The last retry may have gone just before a path was mended. */
#define LAST_RETRY_TIME	(3 * TIMEOUT)

static struct {
	bool (*netem)(struct sim_packet *pkt);
	u32 corruption;		/* permille */
	u64 partition_end;
	u32 cut_off;		/* a bit for each side whose packets it stops */
	bool brief;
	bool felt;
} net;

static bool crosses_partition(const struct sim_packet *pkt)
{
	if (pkt->loopback || now_ns() >= net.partition_end ||
	    !(net.cut_off & BIT(pkt->sender == dev_b->host)) ||
	    (net.brief && !netem_may_drop()))
		return true;

	if (!net.felt)
		++*(net.brief ? &tally.short_partitions : &tally.long_partitions);
	net.felt = true;
	return false;
}

static void corrupt(struct sim_packet *pkt)
{
	u32 at = rnd_range(0, pkt->len - 1);

	if (rnd_chance(100))
		pkt->len = at + !at;
	else
		pkt->data[at] ^= rnd_range(1, 0xff);
	tally.corrupted++;
}

static bool filter(struct sim_packet *pkt)
{
	chaos_trace(pkt->header, pkt->header_len);
	chaos_trace(pkt->data, pkt->len);
	tally.packets++;
	if (!net.netem(pkt)) {
		tally.lost++;
		return false;
	}
	if (!crosses_partition(pkt))
		return false;
	/* Within a device there is no wire, and may be no ICRC. */
	if (!pkt->loopback && rnd_chance(net.corruption) && netem_may_drop())
		corrupt(pkt);
	return true;
}

void chaos_faults_begin(void)
{
	netem_begin();
	memset(&net, 0, sizeof(net));
	net.netem = sim_net.filter;
	net.corruption = rnd_chance(500) ? rnd_range(1, 50) : 0;
	sim_net.filter = filter;
	sim_faults.alloc = rnd_chance(300) ? rnd_range(1, 200) : 0;
	dev_a->retries_no_resources = true;
	dev_b->retries_no_resources = true;
}

/* A short one explains no error. A long one outlasts all retries. */
static void partition(struct end *e)
{
	if (now_ns() < net.partition_end)
		return;
	net.brief = rnd_chance(600);
	net.felt = false;
	net.cut_off = rnd_range(1, 3);
	net.partition_end = now_ns() + (net.brief ? rnd_range(1, 2 * TIMEOUT) :
						    rnd_range(10 * TIMEOUT, 15 * TIMEOUT));
	if (!net.brief)
		chaos.partition_end = net.partition_end + LAST_RETRY_TIME;
}

static bool busy(const struct end *e)
{
	return !e->gone && !e->failed && e->completed != e->posted;
}

static bool side_busy(const struct side *side)
{
	struct end *e;

	for_each_end(e)
		if (busy(e) && (e->side == side || e->peer->side == side))
			return true;
	return false;
}

static void command(const struct side *side, u8 opcode, u32 number, u32 status)
{
	CHECK_EQ(drv_cmd_on(side->dev, opcode, number), status);
	tally.refused_as_in_use += status == WEIR_CMD_IN_USE;
}

static void fail_qp(struct end *e)
{
	tally.qps_failed += busy(e);
	qp_move(e->qp, WEIR_QPS_ERR);
	e->failed = true;
	chaos_observe();
	CHECK(e->cq_full || e->completed == e->posted);
}

static void reset_one(struct end *e)
{
	tally.qps_reset += busy(e);
	qp_move(e->qp, WEIR_QPS_RESET);
	chaos_end_gone(e);
}

static void reset_qp(struct end *e)
{
	struct end *peer = e->peer;

	reset_one(e);
	if (!end_is_reliable(e) || e->cq_full || peer->cq_full || peer->gone || rnd_chance(300))
		return;
	chaos_run(rnd_range(0, 50 * USEC));
	reset_one(peer);
	chaos_reconnect(e);
}

static void destroy_own_cq(const struct side *side, struct drv_cq *cq)
{
	if (cq == side->cq)
		return;
	cq_destroy(cq);
	drv_ring_revoke(&cq->ring);
}

void chaos_destroy_qp(struct end *e)
{
	tally.qps_destroyed += busy(e);
	command(e->side, WEIR_CMD_DESTROY_CQ, e->qp->send_cq->number, WEIR_CMD_IN_USE);
	qp_destroy(e->qp);
	if (!e->gone)
		chaos_end_gone(e);
	e->exists = false;
	drv_ring_revoke(&e->qp->sq);
	drv_ring_revoke(&e->qp->rq);
	destroy_own_cq(e->side, e->qp->send_cq);
	destroy_own_cq(e->side, e->qp->recv_cq);
}

static void resize_cq(struct end *e)
{
	struct drv_cq *cq = rnd_chance(500) || e->cq_full ? e->qp->recv_cq : e->qp->send_cq;
	u8 least = cq == e->side->cq ? LOG_SHARED_CQ : config.log_cq_depth;

	CHECK_EQ(drv_cq_resize(cq, least + rnd_range(0, 1)), WEIR_CMD_OK);
	tally.cqs_resized += busy(e);
}

/* Take back all the room that polling has made. */
static void fill_cq(struct end *e)
{
	struct drv_ring *ring = &e->qp->send_cq->ring;

	if (e->qp->send_cq == e->side->cq || !end_is_reliable(e))
		return;
	ring->record->host_index = cpu_to_le32(ring->index - BIT(ring->attr.log_depth));
	e->cq_full = true;
}

void chaos_end_waits(struct end *e)
{
	u32 i;

	for (i = e->completed; i < e->posted && !e->gone; i++) {
		struct request *r = &e->requests[i];

		if (!r->awaited)
			continue;
		tally.cqs_destroyed_under_a_wait +=
			le32_to_cpu(drv_qp_hold(e->qp).cq) == r->awaited->number;
		destroy_own_cq(e->side, r->awaited);
		r->awaited = NULL;
	}
}

static void resize_srq(struct end *e)
{
	struct drv_srq *srq = e->side->srq;

	if (!srq || e->side->srq_broken || srq->ring.attr.log_depth == LOG_MAX_SRQ)
		return;
	CHECK_EQ(drv_srq_resize(srq, srq->ring.attr.log_depth + 1), WEIR_CMD_OK);
	tally.srqs_resized += side_busy(e->side);
}

static void break_srq(struct end *e)
{
	if (!e->shares_receives)
		return;
	e->side->srq->ring.record->host_index = cpu_to_le32(2 * MAX_SHARED);
	e->side->srq_broken = true;
}

static void destroy_srq(struct end *victim)
{
	struct side *side = victim->side;
	struct end *e;
	u32 i;

	if (!victim->shares_receives)
		return;
	tally.srqs_destroyed += busy(victim->peer);
	command(side, WEIR_CMD_DESTROY_SRQ, side->srq->number, WEIR_CMD_IN_USE);
	for_each_end(e)
		if (e->exists && e->shares_receives)
			chaos_destroy_qp(e);
	command(side, WEIR_CMD_DESTROY_SRQ, side->srq->number, WEIR_CMD_OK);

	chaos_check_shared(side);
	drv_ring_revoke(&side->srq->ring);
	for (i = 0; i < side->srq->ring.index; i++)
		chaos_revoke(side->shared[i].region);
	side->srq = NULL;
}

/* One that a request in flight names, or one of the latest. */
static struct region *draw_region(const struct end *e)
{
	const struct request *r;

	if (!busy(e) || rnd_chance(300))
		return chaos.regions[chaos.nr_regions - rnd_range(1, min(chaos.nr_regions, 12))];
	r = &e->requests[rnd_range(e->completed, e->posted - 1)];
	return (rnd_chance(600) ? r->remote : r->local) ?: r->subject;
}

static void destroy_key(struct end *e)
{
	struct region *region = draw_region(e);
	bool live;

	if (!region || region->type == WEIR_MR_DMA || region->destroyed)
		return;
	live = region->buf->mem->host;
	if (region->parent && region->ready && !region->closing)
		command(region->side, WEIR_CMD_DESTROY_MR, region->parent, WEIR_CMD_IN_USE);
	command(region->side, WEIR_CMD_DESTROY_MR, region->buf->key, WEIR_CMD_OK);
	if (region->parent)
		command(region->side, WEIR_CMD_DESTROY_MR, region->parent, WEIR_CMD_OK);

	*(region->parent ? &tally.windows_destroyed : &tally.mrs_destroyed) += live;
	region->destroyed = true;
	region->unsafe = true;
	chaos_revoke(region);
}

static void invalidate_key(struct end *e)
{
	chaos_invalidate(draw_region(e));
}

static void clear_gid(struct end *victim)
{
	struct side *side = victim->side;
	u32 index = victim->gid_index;
	struct end *e;

	if (side->no_gid_until[index])
		return;
	tally.gids_cleared += busy(victim);
	command(side, WEIR_CMD_CLEAR_GID, index, WEIR_CMD_OK);
	side->no_gid_until[index] = now_ns() + rnd_range(1, 12 * TIMEOUT);
	for_each_end(e)
		if (e->gid_index == index && (e->side == side || e->peer->side == side))
			e->unaddressed_until = ~0ULL;
}

/* Give back the addresses whose time has come. */
void chaos_restore_gids(void)
{
	struct end *e;
	u32 i;

	for (i = 0; i < 4; i++) {
		struct side *side = &chaos.sides[i / 2];
		u64 *until = &side->no_gid_until[i % 2];

		if (*until && *until <= now_ns()) {
			gid_set(side->dev, i % 2, gid_attr(side->dev, i % 2));
			*until = 0;
		}
	}
	for_each_end(e)
		if (e->unaddressed_until == ~0ULL && !e->side->no_gid_until[e->gid_index] &&
		    !e->peer->side->no_gid_until[e->gid_index])
			e->unaddressed_until = now_ns() + LAST_RETRY_TIME;
}

static void restart(struct side *side)
{
	struct end *e;
	u32 i;

	sim_reg_write(side->dev->host, WEIR_REG_CONTROL, 0);
	side->stopped = false;
	/* Their shared receives come back together, on CQs that they may share. */
	for_each_end(e)
		if (e->side == side && !e->gone)
			e->failed = true;
	chaos_observe();
	for_each_end(e) {
		if (e->side != side)
			continue;
		if (!e->gone)
			chaos_end_gone(e);
		e->exists = false;
	}
	chaos_check_shared(side);

	for (i = 0; i < chaos.nr_regions; i++) {
		if (chaos.regions[i]->side == side) {
			chaos.regions[i]->destroyed = true;
			chaos.regions[i]->unsafe = true;
		}
	}
	sim_mem_revoke_all(side->dev->host);
	dev_start(side->dev);
	chaos_side_init(side, side->dev);
}

static void reset_device(struct end *e)
{
	tally.devices_reset += side_busy(e->side);
	restart(e->side);
}

static void fail_device(struct end *e)
{
	tally.devices_failed += side_busy(e->side);
	dev_fail(e->side->dev);
	e->side->stopped = true;
	chaos_run(rnd_range(0, 12 * TIMEOUT));
	restart(e->side);
}

void chaos_fault(void)
{
	static const struct {
		void (*inject)(struct end *e);
		u32 percent;
	} faults[] = {
		{ partition, 15 }, { fail_qp, 5 }, { reset_qp, 7 }, { chaos_destroy_qp, 5 },
		{ resize_cq, 6 }, { fill_cq, 3 }, { chaos_end_waits, 4 },
		{ resize_srq, 4 }, { break_srq, 4 }, { destroy_srq, 4 },
		{ destroy_key, 20 }, { invalidate_key, 14 }, { clear_gid, 5 },
		{ reset_device, 2 }, { fail_device, 2 },
	};
	u32 draw = rnd_range(0, 99), i;
	struct end *e;

	if (!chaos.nr_ends)
		return;
	e = chaos.ends[rnd_range(0, chaos.nr_ends - 1)];
	if (e->gone)
		return;
	for (i = 0; draw >= faults[i].percent; i++)
		draw -= faults[i].percent;
	faults[i].inject(e);
	chaos_observe();
}
