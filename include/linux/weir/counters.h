/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the drivers and the emulator call the device's counters. */
#ifndef _LINUX_WEIR_COUNTERS_H
#define _LINUX_WEIR_COUNTERS_H

#include <linux/build_bug.h>
#include <linux/kernel.h>
#include <rdma/weir-pci.h>

static const char *const weir_counter_names[] = {
	[WEIR_CNT_TX_PACKETS] = "tx_packets",
	[WEIR_CNT_TX_BYTES] = "tx_bytes",
	[WEIR_CNT_RX_PACKETS] = "rx_packets",
	[WEIR_CNT_RX_BYTES] = "rx_bytes",
	[WEIR_CNT_LOOPBACK_PACKETS] = "loopback_packets",
	[WEIR_CNT_TX_ERRORS] = "tx_errors",
	[WEIR_CNT_TX_NO_BUFFER] = "tx_no_buffer",
	[WEIR_CNT_RX_TRUNCATED] = "rx_truncated",
	[WEIR_CNT_RX_BAD_LENGTH] = "rx_bad_length",
	[WEIR_CNT_RX_BAD_ICRC] = "rx_bad_icrc",
	[WEIR_CNT_RX_BAD_HEADER] = "rx_bad_header",
	[WEIR_CNT_RX_BAD_PKEY] = "rx_bad_pkey",
	[WEIR_CNT_RX_BAD_OPCODE] = "rx_bad_opcode",
	[WEIR_CNT_RX_UNKNOWN_QP] = "rx_unknown_qp",
	[WEIR_CNT_RX_BAD_QP_STATE] = "rx_bad_qp_state",
	[WEIR_CNT_RX_BAD_SOURCE] = "rx_bad_source",
	[WEIR_CNT_RX_BAD_QKEY] = "rx_bad_qkey",
	[WEIR_CNT_RX_NO_RECEIVE] = "rx_no_receive",
	[WEIR_CNT_RX_DUPLICATE] = "rx_duplicate",
	[WEIR_CNT_RX_OUT_OF_SEQUENCE] = "rx_out_of_sequence",
	[WEIR_CNT_RX_STALE_RESPONSE] = "rx_stale_response",
	[WEIR_CNT_RETRANSMITS] = "retransmits",
	[WEIR_CNT_ACK_TIMEOUTS] = "ack_timeouts",
	[WEIR_CNT_RNR_NAKS_SENT] = "rnr_naks_sent",
	[WEIR_CNT_RNR_NAKS_RECEIVED] = "rnr_naks_received",
	[WEIR_CNT_SEQ_NAKS_SENT] = "seq_naks_sent",
	[WEIR_CNT_SEQ_NAKS_RECEIVED] = "seq_naks_received",
	[WEIR_CNT_ERROR_NAKS_SENT] = "error_naks_sent",
	[WEIR_CNT_ERROR_NAKS_RECEIVED] = "error_naks_received",
	[WEIR_CNT_REPLAYS_REFUSED] = "replays_refused",
	[WEIR_CNT_FAST_REGISTRATIONS] = "fast_registrations",
	[WEIR_CNT_LOCAL_INVALIDATIONS] = "local_invalidations",
	[WEIR_CNT_REMOTE_INVALIDATIONS] = "remote_invalidations",
	[WEIR_CNT_ERROR_COMPLETIONS] = "error_completions",
	[WEIR_CNT_FLUSHED_COMPLETIONS] = "flushed_completions",
	[WEIR_CNT_CQ_OVERRUNS] = "cq_overruns",
	[WEIR_CNT_BAD_RING_INDEX] = "bad_ring_index",
	[WEIR_CNT_BAD_DOORBELLS] = "bad_doorbells",
	[WEIR_CNT_WINDOW_BINDS] = "window_binds",
	[WEIR_CNT_ATOMICS] = "atomics",
	[WEIR_CNT_RX_UC_REFUSED] = "rx_uc_refused",
	[WEIR_CNT_WAITS] = "cqe_waits",
	[WEIR_CNT_ENABLES] = "queue_enables",
	[WEIR_CNT_RX_UNKNOWN_GROUP] = "rx_unknown_group",
	[WEIR_CNT_DIRECT_PACKETS] = "direct_packets",
	[WEIR_CNT_EARLY_RETRIES] = "early_retries",
	[WEIR_CNT_RX_ECN_MARKED] = "rx_ecn_marked",
	[WEIR_CNT_CNPS_SENT] = "cnps_sent",
	[WEIR_CNT_CNPS_RECEIVED] = "cnps_received",
	[WEIR_CNT_ACTIVE_QPS] = "active_qps",
	[WEIR_CNT_ACTIVE_CQS] = "active_cqs",
	[WEIR_CNT_ACTIVE_SRQS] = "active_srqs",
	[WEIR_CNT_ACTIVE_KEYS] = "active_keys",
	[WEIR_CNT_ACTIVE_ATTACHMENTS] = "active_attachments",
	[WEIR_CNT_RX_UNKNOWN_ADDRESS] = "rx_unknown_address",
	[WEIR_CNT_RX_WHILE_FAILED] = "rx_while_failed",
	[WEIR_CNT_QP_ERRORS] = "qp_errors",
	[WEIR_CNT_COMMAND_ERRORS] = "command_errors",
	[WEIR_CNT_RX_HELD] = "rx_held",
	[WEIR_CNT_SACKS_SENT] = "sacks_sent",
	[WEIR_CNT_SACKS_RECEIVED] = "sacks_received",
};

static const char *const weir_pci_counter_names[] = {
	[WEIR_PCI_CNT_TX_FRAMES] = "link_tx_frames",
	[WEIR_PCI_CNT_TX_DROPPED] = "link_tx_dropped",
	[WEIR_PCI_CNT_RX_FRAMES] = "link_rx_frames",
	[WEIR_PCI_CNT_RX_LINK_DOWN] = "link_rx_while_down",
	[WEIR_PCI_CNT_RX_BAD_LENGTH] = "link_rx_bad_length",
	[WEIR_PCI_CNT_RX_NO_BUFFER] = "eth_rx_no_buffer",
	[WEIR_PCI_CNT_BAD_DESCRIPTORS] = "eth_bad_descriptors",
	[WEIR_PCI_CNT_QUEUE_FAILURES] = "eth_queue_failures",
	[WEIR_PCI_CNT_BAD_ACCESSES] = "bad_accesses",
	[WEIR_PCI_CNT_DMA_FAULTS] = "dma_faults",
	[WEIR_PCI_CNT_NO_MEMORY] = "memory_refusals",
	[WEIR_PCI_CNT_INTERRUPTS] = "interrupts",
};

static_assert(ARRAY_SIZE(weir_counter_names) == WEIR_NR_COUNTERS);
static_assert(ARRAY_SIZE(weir_pci_counter_names) == WEIR_PCI_NR_COUNTERS);

#endif /* _LINUX_WEIR_COUNTERS_H */
