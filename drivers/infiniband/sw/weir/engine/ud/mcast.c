// SPDX-License-Identifier: GPL-2.0
/* Multicast groups: a hash table of members, which the data path only reads. */
#include "ud.h"

static struct weir_mcast_member __rcu **weir_mcast_bucket(struct weir_hca *hca,
							  const u8 *gid)
{
	u32 hash = 0, i;

	for (i = 0; i < WEIR_GID_SIZE; i++)
		hash = 31 * hash + gid[i];
	return &hca->mcast[hash % WEIR_MCAST_BUCKETS];
}

/* The member of group @gid that follows @after, or its first. */
struct weir_mcast_member *weir_mcast_next(struct weir_hca *hca, const u8 *gid,
					  const struct weir_mcast_member *after)
{
	struct weir_mcast_member *member;

	if (after)
		member = weir_rcu_deref(after->next);
	else
		member = weir_rcu_deref(*weir_mcast_bucket(hca, gid));

	while (member && memcmp(member->gid, gid, WEIR_GID_SIZE))
		member = weir_rcu_deref(member->next);
	return member;
}

enum weir_cmd_status weir_mcast_attach(struct weir_hca *hca, u32 number,
				       const u8 *gid)
{
	struct weir_mcast_member __rcu **bucket = weir_mcast_bucket(hca, gid);
	struct weir_qp *qp = weir_qp_find(hca, number);
	struct weir_mcast_member *member = NULL;
	u32 size = 0;

	if (!qp)
		return WEIR_CMD_NO_OBJECT;
	if (qp->type != WEIR_QPT_UD || !weir_gid_is_multicast(gid))
		return WEIR_CMD_BAD_PARAM;
	for (; (member = weir_mcast_next(hca, gid, member)); size++) {
		if (member->qp == number) {
			member->extra++;
			return WEIR_CMD_OK;
		}
	}
	if (size == WEIR_MAX_GROUP_QPS || hca->attachments == WEIR_MAX_ATTACHMENTS)
		return WEIR_CMD_NO_RESOURCES;

	member = weir_alloc(sizeof(*member));
	if (!member)
		return WEIR_CMD_NO_RESOURCES;
	memcpy(member->gid, gid, WEIR_GID_SIZE);
	member->qp = number;
	rcu_assign_pointer(member->next, weir_rcu_deref(*bucket));
	rcu_assign_pointer(*bucket, member);
	hca->attachments++;
	to_weir_ud(qp)->groups++;
	return WEIR_CMD_OK;
}

/* Take @qp out of group @gid or, without one, out of every group in a bucket. */
static bool weir_bucket_remove(struct weir_mcast_member __rcu **link,
			       struct weir_qp *qp, const u8 *gid)
{
	u32 before = to_weir_ud(qp)->groups;
	struct weir_mcast_member *member;

	while ((member = weir_rcu_deref(*link))) {
		if (member->qp != qp->obj.number ||
		    (gid && memcmp(member->gid, gid, WEIR_GID_SIZE))) {
			link = &member->next;
			continue;
		}
		if (gid && member->extra) {
			member->extra--;
			return true;
		}
		rcu_assign_pointer(*link, weir_rcu_deref(member->next));
		weir_free_rcu(member, rcu);
		qp->hca->attachments--;
		to_weir_ud(qp)->groups--;
	}
	return to_weir_ud(qp)->groups != before;
}

enum weir_cmd_status weir_mcast_detach(struct weir_hca *hca, u32 number,
				       const u8 *gid)
{
	struct weir_qp *qp = weir_qp_find(hca, number);

	if (!qp)
		return WEIR_CMD_NO_OBJECT;
	if (qp->type != WEIR_QPT_UD || !weir_bucket_remove(weir_mcast_bucket(hca, gid), qp, gid))
		return WEIR_CMD_BAD_PARAM;
	return WEIR_CMD_OK;
}

void weir_mcast_detach_all(struct weir_qp *qp)
{
	u32 i;

	for (i = 0; to_weir_ud(qp)->groups && i < WEIR_MCAST_BUCKETS; i++)
		weir_bucket_remove(&qp->hca->mcast[i], qp, NULL);
}
