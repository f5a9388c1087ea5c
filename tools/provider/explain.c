// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Why a request has failed, in words. */
#include <arpa/inet.h>
#include <stdio.h>

#include "weir.h"
#include <linux/weir/causes.h>

const char *weirdv_vendor_err_str(uint32_t vendor_err)
{
	return weir_cause_words(vendor_err)->text;
}

static void weir_print_values(FILE *out, const struct weir_reason *reason)
{
	char rights[WEIR_RIGHTS_SIZE], peer[INET6_ADDRSTRLEN];

	if (reason->flags & WEIR_REASON_KEY)
		fprintf(out, "; key 0x%x", le32_to_cpu(reason->key));
	if (reason->flags & WEIR_REASON_RANGE)
		fprintf(out, "; %s of %u bytes at 0x%llx", weir_rights_text(rights, reason->access),
			le32_to_cpu(reason->length), (u64)le64_to_cpu(reason->addr));
	if (reason->flags & WEIR_REASON_REGION)
		fprintf(out, "; the region has %llu bytes at 0x%llx, for %s",
			(u64)le64_to_cpu(reason->mr_length), (u64)le64_to_cpu(reason->mr_iova),
			weir_rights_text(rights, reason->mr_access));
	if (reason->flags & WEIR_REASON_RECEIVE)
		fprintf(out, "; at least %u bytes came for %llu", le32_to_cpu(reason->length),
			(u64)le64_to_cpu(reason->mr_length));
	if (reason->flags & WEIR_REASON_PEER)
		fprintf(out, "; the peer is QP %u at %s", le32_to_cpu(reason->peer_qp),
			inet_ntop(AF_INET6, reason->peer, peer, sizeof(peer)));
}

/* For WEIR_DEBUG. Of a QP's flushes only the first is told, and only if nothing else has been. */
void weir_explain(struct weir_qp *qp, const struct ibv_wc *wc, bool recv)
{
	const struct weir_reason reason = qp->sq.ring.record->reason;
	bool flush = wc->vendor_err == WEIR_CAUSE_FLUSHED;
	u32 cause = flush ? reason.cause : wc->vendor_err;

	if (!cause || (atomic_exchange(&qp->explained, true) && wc->status == IBV_WC_WR_FLUSH_ERR))
		return;

	flockfile(stderr);
	fprintf(stderr, "%s: QP %u: %s 0x%llx ", qp->vqp.qp.context->device->name, wc->qp_num,
		recv ? "receive" : "send", (u64)wc->wr_id);
	if (!flush)
		fprintf(stderr, "failed with %s: ", ibv_wc_status_str(wc->status));
	else if (reason.flags & WEIR_REASON_RESPONDER)
		fputs("was flushed, after a request of the peer had failed: ", stderr);
	else
		fputs("was flushed, after the QP had failed: ", stderr);
	fputs(weirdv_vendor_err_str(cause), stderr);
	if (reason.cause == cause)
		weir_print_values(stderr, &reason);
	fputc('\n', stderr);
	funlockfile(stderr);
}

/* An XRC target keeps the values of its reason where only "rdma resource" finds them. */
void weir_explain_xrc(struct weir_cq *cq, const struct ibv_wc *wc)
{
	fprintf(stderr, "%s: QP %u: receive 0x%llx failed with %s: %s\n",
		cq->vcq.cq.context->device->name, wc->qp_num, (u64)wc->wr_id,
		ibv_wc_status_str(wc->status), weirdv_vendor_err_str(wc->vendor_err));
}
