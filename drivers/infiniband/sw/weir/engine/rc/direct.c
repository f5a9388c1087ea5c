// SPDX-License-Identifier: GPL-2.0
/*
 * Between two RC QPs of one device, the middle of a long message goes from region to
 * region, with no packet. Its first and last packets go as usual, so the responder
 * checks, orders and completes it like any other. Whatever is amiss here only
 * leaves the work to packets, which report it.
 */
#include "rc.h"

/* Whether @peer would execute our next packet, as the middle of a message. */
static bool weir_direct_expected(const struct weir_rc *rc, const struct weir_rc *peer, u32 kind)
{
	const struct weir_qp *qp = &rc->qp, *to = &peer->qp;

	if (to->wire == WEIR_WIRE_XRC && !to->srq)
		return false;
	return to->state != WEIR_QPS_ERR && !to->queues.broken && !peer->resp.failing &&
	       peer->in.kind == kind && le32_to_cpu(to->attr.dest_qp) == qp->obj.number &&
	       !((peer->resp.rcv_nxt - rc->req.snd_nxt) & WEIR_PSN_MASK) &&
	       to->attr.log_mtu == qp->attr.log_mtu && to->path.loopback &&
	       weir_gid_same(qp->hca, le16_to_cpu(to->path.av.gid_index),
			     le16_to_cpu(qp->path.av.gid_index)) &&
	       weir_av_has_source(qp->hca, &qp->path.av);
}

/*
 * Do what up to @packets middle packets of @wr would, from packet @i on. All before
 * them have been acknowledged. Returns for how many it has.
 */
u32 weir_direct_send(struct weir_rc *rc, const struct weir_send_wr *wr, u32 i, u32 packets)
{
	bool write = wr->opcode == WEIR_OP_WRITE || wr->opcode == WEIR_OP_WRITE_IMM;
	struct weir_qp *qp = &rc->qp, *to = weir_qp_find(qp->hca, le32_to_cpu(qp->attr.dest_qp));
	u32 log_mtu = qp->attr.log_mtu;
	struct weir_cursor from = weir_qp_wr_cursor(qp, wr, i << log_mtu), sink;
	struct weir_rc *peer;

	weir_assert_held(&qp->lock);

	/* The peer may be doing the same to us. */
	if (!to || to->wire != qp->wire || (to != qp && !weir_trylock(&to->lock)))
		return 0;
	peer = to_weir_rc(to);
	if (weir_direct_expected(rc, peer, write ? WEIR_PKT_WRITE : WEIR_PKT_SEND)) {
		packets = min(packets, weir_inbound_middles(&peer->in, &sink));
		packets = weir_cursor_copy(&sink, &from, packets << log_mtu) >> log_mtu;
		weir_resp_confirm(peer, packets);
		peer->resp.nak_sent &= !packets;
	} else {
		packets = 0;
	}
	if (to != qp)
		weir_unlock(&to->lock);

	weir_plat_count(qp->hca->plat, WEIR_CNT_LOOPBACK_PACKETS, packets);
	weir_plat_count(qp->hca->plat, WEIR_CNT_DIRECT_PACKETS, packets);
	return packets;
}
