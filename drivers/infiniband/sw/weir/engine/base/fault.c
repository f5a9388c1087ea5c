// SPDX-License-Identifier: GPL-2.0
/* Whether a fault hits follows from its seed and the number of the occasion alone. */
#include "fault.h"

static bool weir_fault_valid(u32 owner, const struct weir_fault_attr *attr)
{
	u32 chance = le32_to_cpu(attr->chance);
	u64 value = le64_to_cpu(attr->value);

	if (owner >= WEIR_NR_OWNERS || !chance || chance > WEIR_FAULT_CERTAIN)
		return false;

	switch (le32_to_cpu(attr->type)) {
	case WEIR_FAULT_DROP ... WEIR_FAULT_CORRUPT:
	case WEIR_FAULT_RNR ... WEIR_FAULT_CQ_OVERRUN:
		return !value;
	case WEIR_FAULT_DELAY:
		return value && value <= WEIR_MAX_DELAY_NS;
	case WEIR_FAULT_SEND_STATUS:
	case WEIR_FAULT_RECV_STATUS:
		return value && value < WEIR_NR_WC_STATUSES;
	case WEIR_FAULT_PORT_DOWN:
	case WEIR_FAULT_DEVICE_FATAL:
		return !value && owner == WEIR_OWNER_KERNEL;
	case WEIR_FAULT_NO_MEMORY:
		return true;
	default:
		return false;
	}
}

static struct weir_fault_set *weir_fault_set(struct weir_hca *hca, u32 owner)
{
	return owner < WEIR_NR_OWNERS ? weir_rcu_deref(hca->faults[owner]) : NULL;
}

enum weir_cmd_status weir_fault_add(struct weir_hca *hca, u32 owner,
				    const struct weir_fault_attr *attr, u32 *index)
{
	struct weir_fault_set *set = weir_fault_set(hca, owner);

	if (!weir_fault_valid(owner, attr))
		return WEIR_CMD_BAD_PARAM;
	if (!set) {
		set = weir_alloc(sizeof(*set));
		if (!set)
			return WEIR_CMD_NO_RESOURCES;
		weir_lock_init(&set->lock);
		rcu_assign_pointer(hca->faults[owner], set);
	}
	if (set->count == WEIR_MAX_FAULTS)
		return WEIR_CMD_NO_RESOURCES;

	weir_lock(&set->lock);
	*index = set->count++;
	set->faults[*index] = *attr;
	set->faults[*index].seen = 0;
	set->faults[*index].hits = 0;
	weir_unlock(&set->lock);
	return WEIR_CMD_OK;
}

void weir_fault_set_free(struct weir_hca *hca, u32 owner)
{
	struct weir_fault_set *set = weir_fault_set(hca, owner);

	if (!set)
		return;
	rcu_assign_pointer(hca->faults[owner], NULL);
	weir_free_rcu(set, rcu);
}

enum weir_cmd_status weir_fault_query(struct weir_hca *hca, u32 owner, u32 index,
				      struct weir_fault_attr *attr)
{
	struct weir_fault_set *set = weir_fault_set(hca, owner);

	if (!set || index >= set->count)
		return WEIR_CMD_NO_OBJECT;

	weir_lock(&set->lock);
	*attr = set->faults[index];
	weir_unlock(&set->lock);
	return WEIR_CMD_OK;
}

/* Output @n of the generator SplitMix64. */
static u64 weir_fault_random(u64 seed, u64 n)
{
	u64 x = seed + n * 0x9e3779b97f4a7c15ULL;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
	x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
	return x ^ x >> 31;
}

/* One more occasion for fault @index. If it hits, that is added to @hits. */
static bool weir_fault_draw(struct weir_hca *hca, struct weir_fault_set *set, u32 index,
			    bool forced, struct weir_hits *hits)
{
	struct weir_fault_attr *fault = &set->faults[index];
	u64 seen = le64_to_cpu(fault->seen) + 1, so_far = le64_to_cpu(fault->hits);
	u64 random = weir_fault_random(le64_to_cpu(fault->seed), seen);
	u32 type = le32_to_cpu(fault->type);

	weir_assert_held(&set->lock);

	fault->seen = cpu_to_le64(seen);
	if (!forced && (seen <= le64_to_cpu(fault->after) ||
			(fault->count && so_far >= le64_to_cpu(fault->count)) ||
			(random >> 32) * WEIR_FAULT_CERTAIN >> 32 >= le32_to_cpu(fault->chance)))
		return false;

	fault->hits = cpu_to_le64(so_far + 1);
	WRITE_ONCE(set->have_hit, set->have_hit | BIT(type));
	weir_count(hca, WEIR_CNT_FAULTS);

	hits->types |= BIT(type);
	if (type == WEIR_FAULT_CORRUPT)
		hits->random = random;
	else if (type == WEIR_FAULT_DELAY)
		hits->delay = max(hits->delay, le64_to_cpu(fault->value));
	else if (type == WEIR_FAULT_SEND_STATUS || type == WEIR_FAULT_RECV_STATUS)
		hits->status = le64_to_cpu(fault->value);
	return true;
}

/* An occasion for a fault that exists. Returns whether it hits. Control path only. */
bool weir_fault_run(struct weir_hca *hca, u32 owner, u32 index, bool forced)
{
	struct weir_fault_set *set = weir_fault_set(hca, owner);
	struct weir_hits hits = {};

	weir_lock(&set->lock);
	weir_fault_draw(hca, set, index, forced, &hits);
	weir_unlock(&set->lock);
	return hits.types;
}

static bool weir_fault_set_draw(struct weir_hca *hca, u32 owner, u32 indices, u32 types,
				struct weir_hits *hits)
{
	struct weir_fault_set *set = weir_fault_set(hca, owner);
	bool hit = false;
	u32 i;

	if (!set || !indices)
		return false;

	weir_lock(&set->lock);
	for (i = 0; i < set->count; i++)
		if (indices & BIT(i) && types & BIT(le32_to_cpu(set->faults[i].type)))
			hit |= weir_fault_draw(hca, set, i, false, hits);
	weir_unlock(&set->lock);
	return hit;
}

/* An occasion for those faults of @victim that have one of @types. */
struct weir_hits weir_faults_draw(struct weir_hca *hca, const struct weir_victim *victim,
				  u32 types)
{
	u32 kernels = FIELD_GET(WEIR_SELECT_KERNELS, victim->selection);
	u32 owners = FIELD_GET(WEIR_SELECT_OWNERS, victim->selection);
	struct weir_hits hits = {};

	weir_fault_set_draw(hca, WEIR_OWNER_KERNEL, kernels, types, &hits);
	hits.by_process = weir_fault_set_draw(hca, victim->owner, owners, types, &hits);
	return hits;
}
