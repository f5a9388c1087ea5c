// SPDX-License-Identifier: GPL-2.0
/*
 * The function's interrupt lines. They are ordinary Linux interrupts, with a chip
 * of our own: the driver requests them, /proc/interrupts counts them, and their
 * affinity can be changed.
 */
#include <linux/irq.h>

#include "soft.h"

/* A fixed table has the architecture's lines at its start, unreserved. */
#define WEIR_FIRST_IRQ	(IS_ENABLED(CONFIG_SPARSE_IRQ) ? 1 : NR_IRQS / 2)

/* The edge flow remembers a raise while the line is masked, and retriggers it. */
static void weir_line_nop(struct irq_data *data)
{
}

static void weir_line_raise(struct weir_line *line)
{
	weir_queue_bh(READ_ONCE(line->cpu), &line->work);
}

static int weir_line_retrigger(struct irq_data *data)
{
	weir_line_raise(irq_data_get_irq_chip_data(data));
	return 1;
}

static int weir_line_set_affinity(struct irq_data *data,
				  const struct cpumask *mask, bool force)
{
	struct weir_line *line = irq_data_get_irq_chip_data(data);
	unsigned int cpu = cpumask_any_and_distribute(mask, cpu_online_mask);

	if (cpu >= nr_cpu_ids)
		return -EINVAL;

	WRITE_ONCE(line->cpu, cpu);
	irq_data_update_effective_affinity(data, cpumask_of(cpu));
	return IRQ_SET_MASK_OK;
}

static const struct irq_chip weir_irq_chip = {
	.name			= "weir",
	.irq_ack		= weir_line_nop,
	.irq_mask		= weir_line_nop,
	.irq_unmask		= weir_line_nop,
	.irq_retrigger		= weir_line_retrigger,
	.irq_set_affinity	= weir_line_set_affinity,
	.flags			= IRQCHIP_SKIP_SET_WAKE,
};

static void weir_line_deliver(struct weir_bh *work)
{
	generic_handle_irq_safe(container_of(work, struct weir_line, work)->irq);
}

/* Raises that come before the delivery merge into one, as edges do. */
void weir_plat_interrupt(struct weir_plat *plat, u32 vector)
{
	weir_line_raise(&weir_plat_link(plat)->lines[vector]);
}

int weir_lines_create(struct weir_link *link, unsigned int count)
{
	unsigned int i;
	int irq;

	link->lines = kcalloc(count, sizeof(*link->lines), GFP_KERNEL);
	if (!link->lines)
		return -ENOMEM;

	/* With an owner, requesting a line would bar unloading the module. */
	irq = __irq_alloc_descs(-1, WEIR_FIRST_IRQ, count, NUMA_NO_NODE, NULL,
				NULL);
	if (irq < 0) {
		kfree(link->lines);
		return irq;
	}

	link->nr_lines = count;
	for (i = 0; i < count; i++, irq++) {
		struct weir_line *line = &link->lines[i];

		weir_bh_init(&line->work, weir_line_deliver);
		line->irq = irq;
		line->cpu = cpumask_first(cpu_online_mask);
		irq_set_chip_data(irq, line);
		irq_set_chip_and_handler_name(irq, &weir_irq_chip,
					      handle_edge_irq, "edge");
		irq_modify_status(irq, IRQ_NOREQUEST | IRQ_NOAUTOEN,
				  IRQ_NOPROBE | WEIR_IRQ_MOVE_AT_ONCE);
	}
	return 0;
}

void weir_lines_destroy(struct weir_link *link)
{
	unsigned int i;

	for (i = 0; i < link->nr_lines; i++)
		weir_bh_disable_sync(&link->lines[i].work);
	irq_free_descs(link->lines[0].irq, link->nr_lines);
	kfree(link->lines);
}
