// SPDX-License-Identifier: GPL-2.0
/* The one port: the state of its link, and its addresses. */
#include "qp.h"

/* What every RoCE stack allows for headers when it derives a path MTU. */
#define WEIR_MTU_OVERHEAD	96

/* @mtu is the Ethernet link's. The host makes one such call at a time. */
void weir_hca_set_link(struct weir_hca *hca, bool up, u32 mtu)
{
	u8 log_mtu = WEIR_MAX_LOG_MTU;

	while (log_mtu > WEIR_MIN_LOG_MTU &&
	       (1U << log_mtu) + WEIR_MTU_OVERHEAD > mtu)
		log_mtu--;
	up &= (1U << log_mtu) + WEIR_MTU_OVERHEAD <= mtu;
	if (up == hca->link_up && log_mtu == hca->log_mtu)
		return;

	WRITE_ONCE(hca->link_up, up);
	WRITE_ONCE(hca->log_mtu, log_mtu);
	weir_event_raise(hca, &hca->port_events, WEIR_EVENT_PORT);
}

const struct weir_gid_attr *weir_gid_find(struct weir_hca *hca, u32 index)
{
	struct weir_gid *gid;

	if (index >= WEIR_NR_GIDS)
		return NULL;
	gid = weir_rcu_deref(hca->gids[index]);
	return gid ? &gid->attr : NULL;
}

enum weir_cmd_status weir_gid_set(struct weir_hca *hca, u32 index,
				  const struct weir_gid_attr *attr)
{
	u16 vlan = le16_to_cpu(attr->vlan);
	struct weir_gid *gid;

	if (index >= WEIR_NR_GIDS || (vlan > 0xfff && vlan != WEIR_NO_VLAN))
		return WEIR_CMD_BAD_PARAM;
	if (weir_gid_find(hca, index))
		return WEIR_CMD_IN_USE;

	gid = weir_alloc(sizeof(*gid));
	if (!gid)
		return WEIR_CMD_NO_RESOURCES;
	gid->attr = *attr;
	rcu_assign_pointer(hca->gids[index], gid);
	return WEIR_CMD_OK;
}

/* A route may refer to things that last only as long as its source address. */
static void weir_gid_release_routes(struct weir_hca *hca, u32 index)
{
	struct weir_object *obj;
	u32 i = 0;

	while ((obj = weir_table_next(&hca->qps, &i))) {
		struct weir_qp *qp = container_of(obj, struct weir_qp, obj);

		weir_lock(&qp->lock);
		if (le16_to_cpu(qp->path.av.gid_index) == index)
			weir_route_release(&qp->path.route);
		weir_unlock(&qp->lock);
	}
}

enum weir_cmd_status weir_gid_clear(struct weir_hca *hca, u32 index)
{
	struct weir_gid *gid;

	if (!weir_gid_find(hca, index))
		return WEIR_CMD_NO_OBJECT;

	gid = weir_rcu_deref(hca->gids[index]);
	rcu_assign_pointer(hca->gids[index], NULL);
	weir_gid_release_routes(hca, index);
	weir_free_rcu(gid, rcu);
	return WEIR_CMD_OK;
}
