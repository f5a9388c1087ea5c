// SPDX-License-Identifier: GPL-2.0
/* What the device can do, as ib_core and processes learn it. */
#include "weir_ib.h"

/* A locally administered prefix, which the IEEE gives to no one, and "WE" */
#define WEIR_IB_VENDOR_ID	0x025745
#define WEIR_IB_LEAST_SGE	16U
/* 4.096 us << 15. With more, the CM would lengthen its ACK time-out. */
#define WEIR_IB_ACK_DELAY	15

static int weir_ib_query_clock(struct weir_ib_dev *dev, struct ib_udata *udata)
{
	struct weir_ib_query_device_resp resp;
	struct weir_reply reply;
	int err;

	if (!udata || !udata->outlen)
		return 0;
	err = weir_ib_cmd_number(dev, WEIR_CMD_QUERY_CLOCK, 0, &reply);
	if (err)
		return err;
	resp.clock = le64_to_cpu(reply.clock);
	return weir_ib_respond(udata, &resp, sizeof(resp));
}

/* Storage consumers size their I/O by it, and map any of it that is contiguous as one. */
static u32 weir_ib_max_fast_pages(const struct weir_ib_dev *dev)
{
	struct device *dma = dev->bus->dma_device;

	return min_t(size_t, le32_to_cpu(dev->attr.max_fast_pages),
		     dma ? dma_max_mapping_size(dma) / PAGE_SIZE : SIZE_MAX);
}

/* UC is left out, since it loses a message that meets a page fault. */
static void weir_ib_query_paging(struct weir_ib_dev *dev, struct ib_device_attr *attr)
{
	u32 reliable = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_SRQ_RECV | IB_ODP_SUPPORT_WRITE |
		       IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | IB_ODP_SUPPORT_FLUSH |
		       IB_ODP_SUPPORT_ATOMIC_WRITE;
	struct ib_odp_caps *caps = &attr->odp_caps;

	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	caps->general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT;
	caps->per_transport_caps.rc_odp_caps = reliable | IB_ODP_SUPPORT_RECV;
	caps->per_transport_caps.ud_odp_caps = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV |
					       IB_ODP_SUPPORT_SRQ_RECV;
	if (weir_ib_has(dev, WEIR_FEATURE_XRC))
		caps->per_transport_caps.xrc_odp_caps = reliable;
}

static void weir_ib_query_integrity(struct ib_device_attr *attr)
{
	attr->kernel_cap_flags |= IBK_INTEGRITY_HANDOVER;
	attr->sig_prot_cap = IB_PROT_T10DIF_TYPE_1 | IB_PROT_T10DIF_TYPE_2 | IB_PROT_T10DIF_TYPE_3;
	attr->sig_guard_cap = IB_GUARD_T10DIF_CRC | IB_GUARD_T10DIF_CSUM;
	attr->max_pi_fast_reg_page_list_len = attr->max_fast_reg_page_list_len;
}

int weir_ib_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			 struct ib_udata *udata)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	const struct weir_device_attr *hw = &dev->attr;
	u32 max_sge = clamp_t(u32, le32_to_cpu(hw->max_sge), WEIR_IB_LEAST_SGE, WEIR_MAX_SGE);

	*attr = (struct ib_device_attr) {
		.vendor_id = WEIR_IB_VENDOR_ID,
		.hw_ver = dev->version,
		.fw_ver = dev->version,
		.sys_image_guid = ibdev->node_guid,
		.device_cap_flags = IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_BAD_PKEY_CNTR |
				    IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SRQ_RESIZE |
				    IB_DEVICE_FLUSH_GLOBAL |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY | IBK_SG_GAPS_REG,
		.max_mr_size = (u64)le32_to_cpu(hw->max_mr_pages) * WEIR_PAGE_SIZE,
		.page_size_cap = GENMASK_ULL(31, WEIR_PAGE_SHIFT),
		.max_qp = le32_to_cpu(hw->max_qp),
		.max_qp_wr = le32_to_cpu(hw->max_wq_depth),
		.max_send_sge = max_sge,
		.max_recv_sge = max_sge,
		.max_sge_rd = max_sge,
		.max_cq = le32_to_cpu(hw->max_cq),
		.max_cqe = le32_to_cpu(hw->max_cq_depth),
		.max_mr = le32_to_cpu(hw->max_mr),
		.max_dm_size = WEIR_IB_MAX_DM,
		.max_pd = WEIR_IB_MAX_PD,
		.max_ah = WEIR_IB_MAX_AH,
		.max_qp_rd_atom = le32_to_cpu(hw->max_rd_atomic),
		.max_qp_init_rd_atom = le32_to_cpu(hw->max_rd_atomic),
		.max_res_rd_atom = le32_to_cpu(hw->max_rd_atomic) *
				   le32_to_cpu(hw->max_qp),
		.max_fast_reg_page_list_len = weir_ib_max_fast_pages(dev),
		.max_srq = le32_to_cpu(hw->max_srq),
		.max_srq_wr = le32_to_cpu(hw->max_wq_depth),
		.max_srq_sge = max_sge,
		.max_mcast_grp = le32_to_cpu(hw->max_attachments),
		.max_mcast_qp_attach = le32_to_cpu(hw->max_group_qps),
		.max_total_mcast_qp_attach = le32_to_cpu(hw->max_attachments),
		.cq_caps = { U16_MAX, U16_MAX },
		.timestamp_mask = U64_MAX,
		.hca_core_clock = NSEC_PER_MSEC,
		.max_pkeys = 1,
		.local_ca_ack_delay = WEIR_IB_ACK_DELAY,
	};
	if (weir_ib_has(dev, WEIR_FEATURE_ATOMICS)) {
		attr->atomic_cap = IB_ATOMIC_HCA;
		attr->masked_atomic_cap = IB_ATOMIC_HCA;
		attr->device_cap_flags |= IB_DEVICE_ATOMIC_WRITE;
	}
	if (weir_ib_has(dev, WEIR_FEATURE_WINDOWS)) {
		attr->device_cap_flags |= IB_DEVICE_MEM_WINDOW |
					  IB_DEVICE_MEM_WINDOW_TYPE_2B;
		attr->max_mw = attr->max_mr;
	}
	if (weir_ib_has(dev, WEIR_FEATURE_XRC))
		attr->device_cap_flags |= IB_DEVICE_XRC;
	if (weir_ib_has(dev, WEIR_FEATURE_PERSIST))
		attr->device_cap_flags |= IB_DEVICE_FLUSH_PERSISTENT;
	if (weir_ib_has(dev, WEIR_FEATURE_PI))
		weir_ib_query_integrity(attr);
	if (weir_ib_has_paging(dev))
		weir_ib_query_paging(dev, attr);
	if (dev->bus->removable)
		attr->kernel_cap_flags |= IBK_ALLOW_USER_UNREG;
	return weir_ib_query_clock(dev, udata);
}

/* The device has one version: that of its interface. */
void weir_ib_get_dev_fw_str(struct ib_device *ibdev, char *str)
{
	u32 version = to_weir_dev(ibdev)->version;

	snprintf(str, IB_FW_VERSION_NAME_MAX, "%lu.%lu",
		 FIELD_GET(WEIR_VERSION_MAJOR_MASK, version),
		 FIELD_GET(WEIR_VERSION_MINOR_MASK, version));
}
