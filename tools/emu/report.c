// SPDX-License-Identifier: GPL-2.0
/* What the program tells its user while it runs. */
#include <err.h>
#include <linux/weir/counters.h>
#include <stdarg.h>
#include <stdio.h>

#include "emu.h"

#define EMU_COMPLAINTS		10
#define EMU_COMPLAINT_PERIOD	(60 * EMU_SECOND)

void emu_complain_limited(struct emu_limit *limit, const char *fmt, ...)
{
	u64 now = weir_now();
	va_list args;

	if (now >= limit->until)
		*limit = (struct emu_limit) { now + EMU_COMPLAINT_PERIOD, EMU_COMPLAINTS };
	if (!limit->left)
		return;
	limit->left--;

	va_start(args, fmt);
	vwarnx(fmt, args);
	va_end(args);
}

void emu_print_counters(void)
{
	u32 i;

	for (i = 0; i < WEIR_NR_COUNTERS; i++)
		printf("%s %llu\n", weir_counter_names[i], weir_hca_counter(emu.hca, i));
	for (i = 0; i < WEIR_PCI_NR_COUNTERS; i++)
		printf("%s %llu\n", weir_pci_counter_names[i], emu.counters[i]);
	printf("dma_mappings %u\nmemory_bytes %zu\n\n", emu_memory_mappings(), emu_allocated());
	fflush(stdout);
}
