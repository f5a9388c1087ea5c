/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Segmentation: the packets of a work request. The transport gives each its PSN,
 * and asks for ACKs.
 */
#ifndef WEIR_ENGINE_EXEC_SEGMENT_H
#define WEIR_ENGINE_EXEC_SEGMENT_H

#include "engine/qp/qp.h"

/* The packets are made in rising order, with no gap, since @payload moves on. */
struct weir_segmenter {
	const struct weir_qp *qp;
	const struct weir_send_wr *wr;
	u32 count;		/* of the PSNs that the request takes */
	struct weir_packet pkt;
	struct weir_cursor payload;
};

void weir_segmenter_begin(struct weir_segmenter *seg, struct weir_qp *qp,
			  const struct weir_send_wr *wr, u32 i);
void weir_segmenter_next(struct weir_segmenter *seg, u32 i, u32 psns);

static inline void weir_segmenter_end(struct weir_segmenter *seg)
{
	weir_cursor_end(&seg->payload);
}

#endif /* WEIR_ENGINE_EXEC_SEGMENT_H */
