// SPDX-License-Identifier: GPL-2.0
/* The device's counters, for "rdma statistic" and hw_counters in sysfs. */
#include "weir_ib.h"

static const struct rdma_stat_desc weir_ib_counters[] = {
	[WEIR_CNT_TX_PACKETS].name = "tx_packets",
	[WEIR_CNT_TX_BYTES].name = "tx_bytes",
	[WEIR_CNT_RX_PACKETS].name = "rx_packets",
	[WEIR_CNT_RX_BYTES].name = "rx_bytes",
	[WEIR_CNT_LOOPBACK_PACKETS].name = "loopback_packets",
	[WEIR_CNT_TX_ERRORS].name = "tx_errors",
	[WEIR_CNT_TX_NO_BUFFER].name = "tx_no_buffer",
	[WEIR_CNT_RX_TRUNCATED].name = "rx_truncated",
	[WEIR_CNT_RX_BAD_LENGTH].name = "rx_bad_length",
	[WEIR_CNT_RX_BAD_ICRC].name = "rx_bad_icrc",
	[WEIR_CNT_RX_BAD_HEADER].name = "rx_bad_header",
	[WEIR_CNT_RX_BAD_PKEY].name = "rx_bad_pkey",
	[WEIR_CNT_RX_BAD_OPCODE].name = "rx_bad_opcode",
	[WEIR_CNT_RX_UNKNOWN_QP].name = "rx_unknown_qp",
	[WEIR_CNT_RX_BAD_QP_STATE].name = "rx_bad_qp_state",
	[WEIR_CNT_RX_BAD_SOURCE].name = "rx_bad_source",
	[WEIR_CNT_RX_BAD_QKEY].name = "rx_bad_qkey",
	[WEIR_CNT_RX_NO_RECEIVE].name = "rx_no_receive",
	[WEIR_CNT_RX_DUPLICATE].name = "rx_duplicate",
	[WEIR_CNT_RX_OUT_OF_SEQUENCE].name = "rx_out_of_sequence",
	[WEIR_CNT_RX_STALE_RESPONSE].name = "rx_stale_response",
	[WEIR_CNT_RETRANSMITS].name = "retransmits",
	[WEIR_CNT_ACK_TIMEOUTS].name = "ack_timeouts",
	[WEIR_CNT_RNR_NAKS_SENT].name = "rnr_naks_sent",
	[WEIR_CNT_RNR_NAKS_RECEIVED].name = "rnr_naks_received",
	[WEIR_CNT_SEQ_NAKS_SENT].name = "seq_naks_sent",
	[WEIR_CNT_SEQ_NAKS_RECEIVED].name = "seq_naks_received",
	[WEIR_CNT_ERROR_NAKS_SENT].name = "error_naks_sent",
	[WEIR_CNT_ERROR_NAKS_RECEIVED].name = "error_naks_received",
	[WEIR_CNT_REPLAYS_REFUSED].name = "replays_refused",
	[WEIR_CNT_FAST_REGISTRATIONS].name = "fast_registrations",
	[WEIR_CNT_LOCAL_INVALIDATIONS].name = "local_invalidations",
	[WEIR_CNT_REMOTE_INVALIDATIONS].name = "remote_invalidations",
	[WEIR_CNT_ERROR_COMPLETIONS].name = "error_completions",
	[WEIR_CNT_FLUSHED_COMPLETIONS].name = "flushed_completions",
	[WEIR_CNT_CQ_OVERRUNS].name = "cq_overruns",
	[WEIR_CNT_BAD_RING_INDEX].name = "bad_ring_index",
	[WEIR_CNT_BAD_DOORBELLS].name = "bad_doorbells",
	[WEIR_CNT_WINDOW_BINDS].name = "window_binds",
	[WEIR_CNT_ATOMICS].name = "atomics",
	[WEIR_CNT_RX_UC_REFUSED].name = "rx_uc_refused",
	[WEIR_CNT_WAITS].name = "cqe_waits",
	[WEIR_CNT_ENABLES].name = "queue_enables",
	[WEIR_CNT_RX_UNKNOWN_GROUP].name = "rx_unknown_group",
};

static_assert(ARRAY_SIZE(weir_ib_counters) == WEIR_NR_COUNTERS);

struct rdma_hw_stats *weir_ib_alloc_hw_port_stats(struct ib_device *ibdev,
						  u32 port)
{
	return rdma_alloc_hw_stats_struct(weir_ib_counters, WEIR_NR_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weir_ib_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			 u32 port, int index)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct weir_cmd cmd = {};
	struct weir_ib_buf buf;
	int i, err;

	err = weir_ib_buf_alloc(dev, &buf, WEIR_PAGE_SIZE);
	if (err)
		return err;

	cmd.counters.addr = cpu_to_le64(buf.dma);
	cmd.counters.count = cpu_to_le32(WEIR_NR_COUNTERS);
	err = weir_ib_cmd(dev, WEIR_CMD_QUERY_COUNTERS, &cmd, NULL);
	for (i = 0; !err && i < WEIR_NR_COUNTERS; i++)
		stats->value[i] = le64_to_cpup((__le64 *)buf.mem + i);

	weir_ib_buf_free(dev, &buf, WEIR_PAGE_SIZE);
	return err ?: WEIR_NR_COUNTERS;
}
