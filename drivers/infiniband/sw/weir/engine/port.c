// SPDX-License-Identifier: GPL-2.0
/* The one port: the state of its link, and its addresses. */
#include "internal.h"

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
	weir_port_event(hca);
}

/* The address of a GID entry, or NULL if it is not set. */
const struct weir_gid_attr *weir_hca_gid(struct weir_hca *hca, u32 index)
{
	return weir_gid_find(hca, index);
}

/* Point the entries with the address of @index, whose live index is @from, at @to. */
static void weir_gid_hand_over(struct weir_hca *hca, u32 index, u16 from, u16 to)
{
	u32 i;

	for (i = 0; i < WEIR_NR_GIDS; i++)
		if (weir_gid_same(hca, i, index) && weir_gid_live_index(hca, i) == from)
			WRITE_ONCE(weir_gid_entry(hca, i)->live_index, to);
}

/* A route may refer to things that last only as long as its source address. */
static void weir_gid_release_routes(struct weir_hca *hca, u32 index)
{
	struct weir_object *obj;
	u32 i = 0;

	while ((obj = weir_table_next(&hca->qps, &i))) {
		struct weir_qp *qp = container_of(obj, struct weir_qp, obj);

		weir_lock(&qp->lock);
		if (weir_gid_same(hca, le16_to_cpu(qp->path.av.gid_index), index))
			weir_route_release(&qp->path.route);
		weir_unlock(&qp->lock);
	}
}

static void weir_gid_replace(struct weir_hca *hca, u32 index, struct weir_gid *gid)
{
	struct weir_gid *old = weir_gid_entry(hca, index);

	rcu_assign_pointer(hca->gids[index], gid);
	if (!old)
		return;
	if (old->live_index != WEIR_NO_GID)
		weir_gid_release_routes(hca, index);
	weir_free_rcu(old, rcu);
}

enum weir_cmd_status weir_gid_set(struct weir_hca *hca, u32 index,
				  const struct weir_gid_attr *attr)
{
	u16 vlan = le16_to_cpu(attr->vlan);
	enum weir_cmd_status status;
	struct weir_gid *gid;

	if (index >= WEIR_NR_GIDS || (vlan > 0xfff && vlan != WEIR_NO_VLAN))
		return WEIR_CMD_BAD_PARAM;
	if (weir_gid_find(hca, index))
		return WEIR_CMD_IN_USE;

	gid = weir_alloc(sizeof(*gid));
	if (!gid)
		return WEIR_CMD_NO_RESOURCES;
	status = weir_plat_add_gid(hca->plat, index, attr);
	if (status) {
		weir_free(gid);
		return status;
	}

	gid->attr = *attr;
	gid->live_index = index;
	weir_gid_replace(hca, index, gid);
	weir_gid_hand_over(hca, index, WEIR_NO_GID, index);
	return WEIR_CMD_OK;
}

enum weir_cmd_status weir_gid_clear(struct weir_hca *hca, u32 index)
{
	u16 successor = WEIR_NO_GID, i;

	if (!weir_gid_find(hca, index))
		return WEIR_CMD_NO_OBJECT;

	for (i = 0; i < WEIR_NR_GIDS; i++)
		if (i != index && weir_gid_find(hca, i) && weir_gid_same(hca, i, index))
			successor = i;
	weir_gid_hand_over(hca, index, index, successor);
	weir_gid_release_routes(hca, index);
	weir_plat_del_gid(hca->plat, index);
	return WEIR_CMD_OK;
}

void weir_gids_reset(struct weir_hca *hca)
{
	u32 i;

	for (i = 0; i < WEIR_NR_GIDS; i++) {
		bool set = weir_gid_find(hca, i);

		weir_gid_replace(hca, i, NULL);
		if (set)
			weir_plat_del_gid(hca->plat, i);
	}
}
