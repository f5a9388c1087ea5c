// SPDX-License-Identifier: GPL-2.0
/* The device's counters, for "rdma statistic" and hw_counters in sysfs. */
#include <linux/weir/counters.h>

#include "weir_ib.h"

static struct rdma_stat_desc weir_ib_counters[WEIR_NR_COUNTERS] __ro_after_init;

void __init weir_ib_stats_init(void)
{
	int i;

	for (i = 0; i < WEIR_NR_COUNTERS; i++)
		weir_ib_counters[i].name = weir_counter_names[i];
}

struct rdma_hw_stats *weir_ib_alloc_hw_port_stats(struct ib_device *ibdev,
						  u32 port)
{
	return rdma_alloc_hw_stats_struct(weir_ib_counters, WEIR_NR_COUNTERS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weir_ib_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			 u32 port, int index)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	struct weir_cmd cmd = {};
	struct weir_ib_buf buf;
	int i, err;

	/* ib_core asks while it registers us, and would leak its table after an error. */
	if (!ib_device_try_get(ibdev))
		return WEIR_NR_COUNTERS;
	ib_device_put(ibdev);

	err = weir_ib_buf_alloc(dev, &buf, WEIR_PAGE_SIZE);
	if (err)
		return err;

	cmd.counters.addr = cpu_to_le64(buf.dma);
	cmd.counters.count = cpu_to_le32(WEIR_NR_COUNTERS);
	err = weir_ib_cmd(dev, WEIR_CMD_QUERY_COUNTERS, &cmd, NULL);
	for (i = 0; !err && i < WEIR_NR_COUNTERS; i++)
		stats->value[i] = le64_to_cpup((__le64 *)buf.mem + i);

	weir_ib_buf_free(dev, &buf, WEIR_PAGE_SIZE);
	return err ?: WEIR_NR_COUNTERS;
}
