/* SPDX-License-Identifier: GPL-2.0 */
/* The port's addresses, as the data path reads them. port.c changes them. */
#ifndef WEIR_ENGINE_WIRE_GID_H
#define WEIR_ENGINE_WIRE_GID_H

#include "engine/base/hca.h"

#define WEIR_NO_GID		0xffff

/* A cleared entry stays, since QPs and address vectors still name it. */
struct weir_gid {
	struct weir_gid_attr attr;
	/* The entry that has this address now: itself, another, or WEIR_NO_GID. */
	u16 live_index;
	struct weir_rcu rcu;
};

static inline struct weir_gid *weir_gid_entry(struct weir_hca *hca, u32 index)
{
	return index < WEIR_NR_GIDS ? weir_rcu_deref(hca->gids[index]) : NULL;
}

/* The address of an entry that is set. */
static inline const struct weir_gid_attr *weir_gid_find(struct weir_hca *hca, u32 index)
{
	struct weir_gid *gid = weir_gid_entry(hca, index);

	return gid && READ_ONCE(gid->live_index) == index ? &gid->attr : NULL;
}

/* The address that an entry has, or had last. */
static inline const struct weir_gid_attr *weir_gid_last_address(struct weir_hca *hca, u32 index)
{
	struct weir_gid *gid = weir_gid_entry(hca, index);

	return gid ? &gid->attr : NULL;
}

/* The entry that is set to that address now, or WEIR_NO_GID. */
static inline u16 weir_gid_live_index(struct weir_hca *hca, u32 index)
{
	struct weir_gid *gid = weir_gid_entry(hca, index);

	return gid ? READ_ONCE(gid->live_index) : WEIR_NO_GID;
}

/* One address on one interface. Its MAC may change. */
static inline bool weir_gid_attr_same(const struct weir_gid_attr *a, const struct weir_gid_attr *b)
{
	return a && b && a->interface == b->interface && a->vlan == b->vlan &&
	       !memcmp(a->gid, b->gid, WEIR_GID_SIZE);
}

/* Whether two entries have, or had, the same address. */
static inline bool weir_gid_same(struct weir_hca *hca, u32 a, u32 b)
{
	return likely(a == b) ||
	       weir_gid_attr_same(weir_gid_last_address(hca, a), weir_gid_last_address(hca, b));
}

/* Not NULL once a path has been made from @av. */
static inline const struct weir_gid_attr *weir_av_source(struct weir_hca *hca,
							 const struct weir_av *av)
{
	return weir_gid_last_address(hca, le16_to_cpu(av->gid_index));
}

/* Whether the port has the source address of @av now. */
static inline bool weir_av_has_source(struct weir_hca *hca, const struct weir_av *av)
{
	return weir_gid_live_index(hca, le16_to_cpu(av->gid_index)) != WEIR_NO_GID;
}

#endif /* WEIR_ENGINE_WIRE_GID_H */
