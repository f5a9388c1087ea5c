/* SPDX-License-Identifier: GPL-2.0 */
/* The sizes of an HCA. */
#ifndef WEIR_ENGINE_BASE_LIMITS_H
#define WEIR_ENGINE_BASE_LIMITS_H

#define WEIR_MAX_VECTORS	257
#define WEIR_NR_OWNERS		1024
#define WEIR_NR_GIDS		1024
#define WEIR_LOG_MAX_QP		16
#define WEIR_LOG_MAX_CQ		16
#define WEIR_LOG_MAX_SRQ	16
#define WEIR_LOG_MAX_MR		18
#define WEIR_MAX_WQ_DEPTH	32768
#define WEIR_MAX_CQ_DEPTH	0x100000U
#define WEIR_MAX_MR_PAGES	0x4000000U
#define WEIR_MAX_FAST_PAGES	1024
#define WEIR_MAX_RD_ATOMIC	128
#define WEIR_MAX_MESSAGE	0x80000000U
#define WEIR_ATOMIC_SIZE	8
#define WEIR_MAX_ATTACHMENTS	8192
#define WEIR_MAX_GROUP_QPS	64
#define WEIR_MCAST_BUCKETS	512
#define WEIR_PEER_BUCKETS	256
/* For packets that wait. Processes together may take half, so storage never waits for them. */
#define WEIR_HOLD_HCA_BYTES	(64U << 20)
/* The host's transmit queues: one for each class of service, and one for loopback */
#define WEIR_LOOP_TXQ		8
#define WEIR_NR_TXQS		(WEIR_LOOP_TXQ + 1)
#define WEIR_NO_TXQ		0xff

#endif /* WEIR_ENGINE_BASE_LIMITS_H */
