// SPDX-License-Identifier: GPL-2.0
/* The performance-management agent, from which ib_core makes ports/1/counters. */
#include <rdma/ib_pma.h>

#include "weir_ib.h"

/* These counters stop at their greatest value. */
#define weir_ib_clip(type, value)	min_t(u64, value, type_max(type))

/* Data is counted in words. */
static void weir_ib_pma_counters(struct weir_ib_dev *dev, struct ib_pma_portcounters *out,
				 const u64 *values)
{
	u64 damaged = values[WEIR_CNT_RX_BAD_ICRC] + values[WEIR_CNT_RX_TRUNCATED] +
		      values[WEIR_CNT_RX_BAD_LENGTH] + values[WEIR_CNT_RX_BAD_HEADER];

	out->port_select = WEIR_IB_PORT;
	out->link_downed_counter = weir_ib_clip(u8, READ_ONCE(dev->times_down));
	out->port_rcv_errors = cpu_to_be16(weir_ib_clip(u16, damaged));
	out->port_xmit_discards = cpu_to_be16(weir_ib_clip(u16, values[WEIR_CNT_TX_ERRORS]));
	out->port_rcv_constraint_errors = weir_ib_clip(u8, values[WEIR_CNT_RX_BAD_PKEY]);
	out->port_xmit_data = cpu_to_be32(weir_ib_clip(u32, values[WEIR_CNT_TX_BYTES] / 4));
	out->port_rcv_data = cpu_to_be32(weir_ib_clip(u32, values[WEIR_CNT_RX_BYTES] / 4));
	out->port_xmit_packets = cpu_to_be32(weir_ib_clip(u32, values[WEIR_CNT_TX_PACKETS]));
	out->port_rcv_packets = cpu_to_be32(weir_ib_clip(u32, values[WEIR_CNT_RX_PACKETS]));
}

static void weir_ib_pma_counters_ext(struct ib_pma_portcounters_ext *out, const u64 *values)
{
	out->port_select = WEIR_IB_PORT;
	out->port_xmit_data = cpu_to_be64(values[WEIR_CNT_TX_BYTES] / 4);
	out->port_rcv_data = cpu_to_be64(values[WEIR_CNT_RX_BYTES] / 4);
	out->port_xmit_packets = cpu_to_be64(values[WEIR_CNT_TX_PACKETS]);
	out->port_rcv_packets = cpu_to_be64(values[WEIR_CNT_RX_PACKETS]);
}

static int weir_ib_pma_get(struct weir_ib_dev *dev, __be16 attribute, void *data)
{
	struct ib_class_port_info *info = data;
	int err;

	if (attribute == IB_PMA_CLASS_PORT_INFO) {
		info->base_version = IB_MGMT_BASE_VERSION;
		info->class_version = 1;
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH_NOIETF;
		return 0;
	}
	if (attribute != IB_PMA_PORT_COUNTERS && attribute != IB_PMA_PORT_COUNTERS_EXT)
		return -EOPNOTSUPP;

	u64 *values __free(kfree) = kcalloc(WEIR_NR_COUNTERS, sizeof(*values), GFP_KERNEL);

	err = values ? weir_ib_query_counters(dev, values) : -ENOMEM;
	if (err)
		return err;
	if (attribute == IB_PMA_PORT_COUNTERS)
		weir_ib_pma_counters(dev, data, values);
	else
		weir_ib_pma_counters_ext(data, values);
	return 0;
}

/* A MAD with a @wc is from the network, where nothing says who asks. Others may take it. */
int weir_ib_process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
			const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
			size_t *out_size, u16 *out_pkey_index)
{
	struct ib_pma_mad *reply = (struct ib_pma_mad *)out;

	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;

	*reply = (struct ib_pma_mad) { .mad_hdr = in->mad_hdr };
	reply->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	if (weir_ib_pma_get(to_weir_dev(ibdev), in->mad_hdr.attr_id, reply->data))
		return IB_MAD_RESULT_FAILURE;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
