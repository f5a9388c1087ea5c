// SPDX-License-Identifier: GPL-2.0
/* The counters, for "rdma statistic" and hw_counters in sysfs. */
#include <linux/weir/counters.h>

#include "weir_ib.h"

static const char *const weir_ib_counter_names[] = {
	[WEIR_IB_CNT_REFUSALS] = "driver_refusals",
	[WEIR_IB_CNT_FULL_QUEUES] = "driver_full_queues",
	[WEIR_IB_CNT_STRAY_ENTRIES] = "driver_stray_entries",
	[WEIR_IB_CNT_DEVICE_FAILURES] = "device_failures",
	[WEIR_IB_CNT_FLUSHES] = "driver_flushes",
	[WEIR_IB_CNT_PAGES_MAPPED] = "pages_mapped",
	[WEIR_IB_CNT_PAGES_INVALIDATED] = "pages_invalidated",
};

static_assert(ARRAY_SIZE(weir_ib_counter_names) == WEIR_IB_NR_COUNTERS);

#define WEIR_IB_NR_STATS	(WEIR_NR_COUNTERS + ARRAY_SIZE(weir_ib_counter_names))

static struct rdma_stat_desc weir_ib_stats[WEIR_IB_NR_STATS] __ro_after_init;

void __init weir_ib_stats_init(void)
{
	int i;

	for (i = 0; i < WEIR_NR_COUNTERS; i++)
		weir_ib_stats[i].name = weir_counter_names[i];
	for (i = 0; i < WEIR_IB_NR_COUNTERS; i++)
		weir_ib_stats[WEIR_NR_COUNTERS + i].name = weir_ib_counter_names[i];
}

struct rdma_hw_stats *weir_ib_alloc_hw_port_stats(struct ib_device *ibdev,
						  u32 port)
{
	return rdma_alloc_hw_stats_struct(weir_ib_stats, WEIR_IB_NR_STATS,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

int weir_ib_query_counters(struct weir_ib_dev *dev, u64 *values)
{
	struct weir_cmd cmd = {};
	struct weir_ib_buf buf;
	int i, err;

	err = weir_ib_buf_alloc(dev, &buf, WEIR_PAGE_SIZE);
	if (err)
		return err;

	cmd.counters.addr = cpu_to_le64(buf.dma);
	cmd.counters.count = cpu_to_le32(WEIR_NR_COUNTERS);
	err = weir_ib_cmd(dev, WEIR_CMD_QUERY_COUNTERS, &cmd, NULL);
	for (i = 0; !err && i < WEIR_NR_COUNTERS; i++)
		values[i] = le64_to_cpup((__le64 *)buf.mem + i);

	weir_ib_buf_free(dev, &buf, WEIR_PAGE_SIZE);
	return err;
}

int weir_ib_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats,
			 u32 port, int index)
{
	struct weir_ib_dev *dev = to_weir_dev(ibdev);
	int i, err;

	/* ib_core asks while it registers us, and would leak its table after an error. */
	if (!ib_device_try_get(ibdev))
		return WEIR_IB_NR_STATS;
	ib_device_put(ibdev);

	/* A device that has stopped keeps the values that were last read. */
	err = weir_ib_query_counters(dev, stats->value);
	if (err && !READ_ONCE(dev->cmdq.dead))
		return err;

	for (i = 0; i < WEIR_IB_NR_COUNTERS; i++)
		stats->value[WEIR_NR_COUNTERS + i] = atomic64_read(&dev->counters[i]);
	return WEIR_IB_NR_STATS;
}
