/* SPDX-License-Identifier: GPL-2.0 */
/* T10 protection information, for a WEIR_MR_PI. */
#ifndef WEIR_ENGINE_MEM_PI_H
#define WEIR_ENGINE_MEM_PI_H

#include "engine/base/dma.h"

/* The tuples of one domain. The masks and @app_tag are bits of a tuple. */
struct weir_pi_format {
	u64 checked;
	u64 escape;		/* if not 0, a tuple that has all these set is not checked */
	u64 app_tag;
	u32 ref_tag;		/* of the first block */
	u32 ref_step;
	u32 size;		/* 0 if the domain has no tuples */
	u16 seed;
	bool ip_guard;
};

/* All but the first two members are of the present registration. */
struct weir_pi {
	struct weir_hca *hca;
	u64 error;		/* the DMA address of its struct weir_pi_error */
	struct weir_pi_format mem, wire;
	u64 copied;		/* the bits of a tuple that pass from domain to domain */
	u32 interval;
	u16 nr_data, nr_tuples;
	struct weir_pi_extent extents[];
};

struct weir_pi *weir_pi_alloc(struct weir_hca *hca, u64 error, u32 max_extents);
u32 weir_pi_load(struct weir_pi *pi, const struct weir_desc_pi *attr, u32 max_extents);
enum weir_cause weir_pi_read(const struct weir_pi *pi, u32 offset, u8 *dst, u32 len);
enum weir_cause weir_pi_write(const struct weir_pi *pi, u32 offset, const u8 *src, u32 len);

#endif /* WEIR_ENGINE_MEM_PI_H */
