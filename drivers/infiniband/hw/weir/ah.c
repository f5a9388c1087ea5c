// SPDX-License-Identifier: GPL-2.0
/* Address handles. They travel inside descriptors, so none needs a command. */
#include <net/ipv6.h>

#include "weir_ib.h"

int weir_ib_av_encode(struct ib_device *ibdev, struct weir_av *av,
		      const struct rdma_ah_attr *attr, u16 udp_sport, bool user)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	const struct in6_addr *source = (const void *)&grh->sgid_attr->gid;
	const struct in6_addr *dest = (const void *)&grh->dgid;

	if (ipv6_addr_v4mapped(source) != ipv6_addr_v4mapped(dest))
		return weir_ib_refuse_as(user, ibdev, -EINVAL,
					 "%pI6c cannot reach %pI6c, of another IP version",
					 source, dest);

	memcpy(av->dgid, grh->dgid.raw, sizeof(av->dgid));
	av->flow = cpu_to_le32(FIELD_PREP(WEIR_AV_FLOW_LABEL, grh->flow_label) |
			       FIELD_PREP(WEIR_AV_TCLASS, grh->traffic_class));
	av->gid_index = cpu_to_le16(grh->sgid_attr->index);
	av->udp_sport = cpu_to_le16(udp_sport);
	memcpy(av->dmac, attr->roce.dmac, sizeof(av->dmac));
	av->hop_limit = grh->hop_limit;
	av->priority = rdma_ah_get_sl(attr) & 7;
	return 0;
}

void weir_ib_av_decode(struct rdma_ah_attr *attr, const struct weir_av *av)
{
	union ib_gid dgid;

	memcpy(dgid.raw, av->dgid, sizeof(dgid.raw));
	attr->type = RDMA_AH_ATTR_TYPE_ROCE;
	rdma_ah_set_grh(attr, &dgid, le32_get_bits(av->flow, WEIR_AV_FLOW_LABEL),
			le16_to_cpu(av->gid_index), av->hop_limit,
			le32_get_bits(av->flow, WEIR_AV_TCLASS));
	rdma_ah_set_port_num(attr, WEIR_IB_PORT);
	rdma_ah_set_sl(attr, av->priority);
	memcpy(attr->roce.dmac, av->dmac, sizeof(av->dmac));
}

int weir_ib_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
		      struct ib_udata *udata)
{
	u32 flow_label = rdma_ah_read_grh(init->ah_attr)->flow_label;
	struct weir_ib_ah *ah = to_weir_ah(ibah);

	static_assert(sizeof(ah->av) == sizeof(struct weir_ib_create_ah_resp));
	/* The kernel's are for connection management, and some cannot wait for a command. */
	return (udata ? weir_ib_pd_verb_fault(ibah->pd, WEIR_IB_VERB_CREATE_AH, udata) : 0) ?:
	       weir_ib_av_encode(ibah->device, &ah->av, init->ah_attr,
				 rdma_flow_label_to_udp_sport(flow_label), udata) ?:
	       weir_ib_respond(udata, &ah->av, sizeof(ah->av)) ?:
	       weir_ib_object_add(ibah->device, WEIR_IB_AHS, &ah->charge, sizeof(*ah), udata);
}

int weir_ib_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	weir_ib_av_decode(attr, &to_weir_ah(ibah)->av);
	return 0;
}

int weir_ib_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	weir_ib_object_del(ibah->device, WEIR_IB_AHS, to_weir_ah(ibah)->charge);
	return 0;
}
