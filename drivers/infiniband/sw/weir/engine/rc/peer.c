// SPDX-License-Identifier: GPL-2.0
/* The table of peers. The data path reaches one only through a QP that holds it. */
#include "peer.h"

/* The link that points to the peer of @key, or the last of its chain. */
static struct weir_peer **weir_peer_find(struct weir_hca *hca, const struct weir_peer_key *key)
{
	u32 hash = key->owner, i;
	struct weir_peer **link;

	for (i = 0; i < WEIR_GID_SIZE; i++)
		hash = 31 * hash + key->dgid[i];
	link = &hca->peers[hash % WEIR_PEER_BUCKETS];
	while (*link && memcmp(&(*link)->key, key, sizeof(*key)))
		link = &(*link)->next;
	return link;
}

/* Returns NULL if there is no memory. */
struct weir_peer *weir_peer_get(struct weir_hca *hca, u32 owner, const struct weir_av *av)
{
	struct weir_peer_key key = {
		.owner = owner,
		.gid_index = le16_to_cpu(av->gid_index),
		.tclass = le32_get_bits(av->flow, WEIR_AV_TCLASS),
		.priority = av->priority,
	};
	struct weir_peer **link, *peer;
	u32 i;

	memcpy(key.dgid, av->dgid, sizeof(key.dgid));
	link = weir_peer_find(hca, &key);
	if (!*link) {
		peer = weir_alloc(sizeof(*peer));
		if (!peer)
			return NULL;
		for (i = 0; i < WEIR_NR_DIRECTIONS; i++) {
			weir_turns_init(&peer->flows[i].turns);
			weir_cong_init(&peer->flows[i].cong);
		}
		peer->key = key;
		*link = peer;
	}
	(*link)->users++;
	return *link;
}

/* @peer may be NULL. */
void weir_peer_put(struct weir_hca *hca, struct weir_peer *peer)
{
	if (!peer || --peer->users)
		return;
	*weir_peer_find(hca, &peer->key) = peer->next;
	weir_free(peer);
}
