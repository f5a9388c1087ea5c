// SPDX-License-Identifier: GPL-2.0
/* A host in user space keeps nothing for an address, and asks weir_hca_gid() instead. */
#include "engine/engine.h"

enum weir_cmd_status weir_plat_add_gid(struct weir_plat *plat, u32 index,
				       const struct weir_gid_attr *attr)
{
	return WEIR_CMD_OK;
}

void weir_plat_del_gid(struct weir_plat *plat, u32 index)
{
}
