// SPDX-License-Identifier: GPL-2.0
/* The parts of engine/base/platform.h that are alike in every host in user space. */
#include "engine/engine.h"

/* A host keeps nothing for an address, and asks weir_hca_gid() instead. */
enum weir_cmd_status weir_plat_add_gid(struct weir_plat *plat, u32 index,
				       const struct weir_gid_attr *attr)
{
	return WEIR_CMD_OK;
}

void weir_plat_del_gid(struct weir_plat *plat, u32 index)
{
}

/* Each HCA is a host of its own. */
void weir_plat_hint(struct weir_plat *plat, const u8 *gid, const struct weir_hint *hint)
{
}

u64 weir_plat_counter(struct weir_plat *plat, enum weir_counter id)
{
	weir_assert_control_path();
	return READ_ONCE(plat->counters[id]);
}

/* A host has only one kind of timer. */
void weir_task_init_hres(struct weir_task *task, void (*fn)(struct weir_task *task))
{
	weir_task_init(task, fn);
}
