// SPDX-License-Identifier: GPL-2.0
/*
 * Between two RC QPs of one device, the middle of a long message goes from region to
 * region, with no packet. Its first and last packets go as usual, so the responder
 * checks, orders and completes it like any other. Whatever is amiss here only
 * leaves the work to packets, which report it.
 */
#include "qp.h"

/* Whether @peer would execute our next packet, as the middle of a message. */
static bool weir_direct_expected(const struct weir_qp *qp, const struct weir_qp *peer,
				 u32 kind)
{
	return peer->type == WEIR_QPT_RC && peer->state != WEIR_QPS_ERR &&
	       !peer->broken && !peer->resp.failing && peer->resp.kind == kind &&
	       le32_to_cpu(peer->attr.dest_qp) == qp->obj.number &&
	       !((peer->resp.psn - qp->req.psn) & WEIR_PSN_MASK) &&
	       peer->attr.log_mtu == qp->attr.log_mtu && peer->path.loopback &&
	       weir_gid_same(qp->hca, le16_to_cpu(peer->path.av.gid_index),
			     le16_to_cpu(qp->path.av.gid_index)) &&
	       weir_av_has_source(qp->hca, &qp->path.av);
}

static u32 weir_direct_place(struct weir_qp *peer, struct weir_cursor *from, u32 packets)
{
	struct weir_responder *resp = &peer->resp;
	u32 log_mtu = peer->attr.log_mtu, room;
	struct weir_domain domain;
	struct weir_cursor to;

	if (resp->kind == WEIR_PKT_WRITE) {
		to = weir_qp_cursor(peer, &resp->write, resp->offset, WEIR_ACCESS_REMOTE_WRITE);
		/* A WRITE's last packet is never empty. */
		room = le32_to_cpu(resp->write.length) - resp->offset - 1;
	} else {
		to = weir_rq_cursor(peer, resp->offset, &domain);
		room = resp->recv.len - resp->offset;
	}

	packets = weir_cursor_copy(&to, from, min(packets, room >> log_mtu) << log_mtu) >> log_mtu;
	resp->offset += packets << log_mtu;
	resp->psn += packets;
	resp->gap_reported &= !packets;
	return packets;
}

/*
 * Do what up to @packets middle packets of @wr would, from packet @i on. All before
 * them have been acknowledged. Returns for how many it has.
 */
u32 weir_direct_send(struct weir_qp *qp, const struct weir_send_wr *wr, u32 i, u32 packets)
{
	struct weir_qp *peer = weir_qp_find(qp->hca, le32_to_cpu(qp->attr.dest_qp));
	struct weir_cursor from = weir_sq_cursor(qp, wr, i << qp->attr.log_mtu);
	bool write = wr->opcode == WEIR_OP_WRITE || wr->opcode == WEIR_OP_WRITE_IMM;

	/* The peer may be doing the same to us. */
	if (!peer || (peer != qp && !weir_trylock(&peer->lock)))
		return 0;
	if (weir_direct_expected(qp, peer, write ? WEIR_PKT_WRITE : WEIR_PKT_SEND))
		packets = weir_direct_place(peer, &from, packets);
	else
		packets = 0;
	if (peer != qp)
		weir_unlock(&peer->lock);

	weir_plat_count(qp->hca->plat, WEIR_CNT_LOOPBACK_PACKETS, packets);
	weir_plat_count(qp->hca->plat, WEIR_CNT_DIRECT_PACKETS, packets);
	return packets;
}
