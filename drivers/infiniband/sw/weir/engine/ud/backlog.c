// SPDX-License-Identifier: GPL-2.0
/* No one sends a datagram again. So one that meets a page fault waits, with all behind it. */
#include "ud.h"

#define WEIR_MAX_BACKLOG	512

struct weir_datagram {
	struct list_head node;
	struct weir_packet pkt;
	struct weir_burst burst;
	u8 header[WEIR_MAX_NET_HEADER];
	u8 payload[];
};

/* Allocators round up to a power of two. */
static u32 weir_datagram_cost(const struct weir_packet *pkt)
{
	return roundup_pow_of_two(sizeof(struct weir_datagram) + pkt->len);
}

/* Keep a copy of @pkt, if there is room. */
bool weir_backlog_add(struct weir_ud *ud, const struct weir_packet *pkt)
{
	atomic_t *total = &ud->qp.hca->held_bytes;
	struct weir_datagram *copy = NULL;
	u32 cost = weir_datagram_cost(pkt);

	weir_assert_held(&ud->qp.lock);

	if ((u32)atomic_add_return(cost, total) <= WEIR_HOLD_HCA_BYTES / 2 &&
	    ud->nr_waiting < WEIR_MAX_BACKLOG)
		copy = weir_alloc_atomic(sizeof(*copy) + pkt->len);
	if (!copy) {
		atomic_sub(cost, total);
		return false;
	}

	copy->burst = *pkt->burst;
	copy->burst.header = memcpy(copy->header, pkt->burst->header, pkt->burst->header_len);
	copy->pkt = *pkt;
	copy->pkt.burst = &copy->burst;
	copy->pkt.payload = memcpy(copy->payload, pkt->payload, pkt->len);
	list_add_tail(&copy->node, &ud->backlog);
	ud->nr_waiting++;
	return true;
}

/* Offer them in order, until @deliver returns false. That may run the rest itself. */
void weir_backlog_run(struct weir_ud *ud,
		      bool (*deliver)(struct weir_qp *qp, const struct weir_packet *pkt))
{
	struct weir_datagram *copy;

	weir_assert_held(&ud->qp.lock);

	while (!list_empty(&ud->backlog)) {
		copy = list_first_entry(&ud->backlog, struct weir_datagram, node);
		list_del(&copy->node);
		if (!deliver(&ud->qp, &copy->pkt)) {
			list_add(&copy->node, &ud->backlog);
			return;
		}
		ud->nr_waiting--;
		atomic_sub(weir_datagram_cost(&copy->pkt), &ud->qp.hca->held_bytes);
		weir_free_atomic(copy);
	}
}
