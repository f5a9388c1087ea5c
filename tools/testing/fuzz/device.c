// SPDX-License-Identifier: GPL-2.0
/*
 * The fuzzer of the device interface: registers, commands, descriptors and all that
 * is in memory, on two devices that can reach each other.
 */
#include "simulated.h"

static struct weir_plat *host_of(const struct record *rec)
{
	return rec->arg & 1 ? dev_b->host : dev_a->host;
}

static void play_memory(struct record *rec)
{
	while (rec->len && nr_pieces < MAX_MEMORIES && !world_spent()) {
		u32 word = record_word(rec), size = word % MAX_MEMORY;

		sim_mem_alloc(word & MEMORY_OF_B ? dev_b->host : dev_a->host, size);
		world_spend(size / 8);
	}
}

static void play_store(struct record *rec)
{
	struct sim_mem *mem = pieces[rec->arg % nr_pieces];
	u32 offset = record_word(rec) % (mem->size ?: 1);

	memcpy(mem->cpu + offset, rec->body, min(rec->len, mem->size - offset));
}

static void play_unmap(struct record *rec)
{
	pieces[rec->arg % nr_pieces]->host = NULL;
}

static void play_register(struct record *rec)
{
	u32 reg = record_word(rec);

	if (world_spent())
		return;
	sim_reg_write(host_of(rec), reg, record_word(rec));
	sim_reg_read(host_of(rec), reg);
}

static void ring_doorbell(const struct record *rec, u32 offset, u32 value)
{
	bool run = rec->arg & DOORBELL_RUN && !world_spent();

	sim_enter(run ? SIM_DATA : SIM_ATOMIC, rnd_range(0, SIM_CPUS - 1));
	weir_hca_doorbell(host_of(rec)->hca, offset, value, run);
	sim_leave();
}

static void play_doorbell(struct record *rec)
{
	u32 offset = record_word(rec);

	ring_doorbell(rec, offset, record_word(rec));
}

static void play_link(struct record *rec)
{
	u32 mtu = record_word(rec);

	sim_set_link(host_of(rec), mtu, mtu);
}

static void write_entry(struct record *rec, u8 *entry, u32 size, u32 phase)
{
	record_take(rec, entry, size);
	*entry ^= phase;
}

/* In the slot that the device will look at next, wherever the input has put that. */
static void play_command(struct record *rec)
{
	struct weir_plat *host = host_of(rec);
	u32 index = host->hca->cmd_index, size = sizeof(struct weir_cmd_slot);
	u8 *slot;

	slot = weir_plat_map(host, host->hca->cmdq + index % BIT(WEIR_CMDQ_LOG_DEPTH) * size,
			     size, true);
	if (!slot || world_spent())
		return;
	write_entry(rec, slot, sizeof(struct weir_cmd), weir_phase(index, WEIR_CMDQ_LOG_DEPTH));
	sim_reg_write(host, WEIR_REG_CMDQ_KICK, 0);
}

/* As a driver posts, but with no look at whether there is room. */
static void play_descriptor(struct record *rec)
{
	struct weir_hca *hca = host_of(rec)->hca;
	struct weir_qp *qp = weir_qp_find(hca, record_word(rec));
	const struct weir_ring *ring;
	struct weir_record *record;
	u32 index;

	if (!qp)
		return;
	if (rec->op % NR_DEVICE_OPS == DEVICE_SEND)
		ring = &qp->sq.ring;
	else
		ring = qp->srq ? &qp->srq->ring : &qp->rq.ring;
	if (!ring->pages)
		return;

	record = weir_ring_record(hca, ring);
	index = le32_to_cpu(record->host_index);
	write_entry(rec, weir_ring_entry(hca, ring, index), BIT(ring->log_stride),
		    weir_phase(index, ring->log_depth));
	record->host_index = cpu_to_le32(index + 1);
	if (record->need_kick)
		ring_doorbell(rec, WEIR_DB_PAGE(qp->owner) + WEIR_DB_QP, qp->obj.number);
}

int fuzz_one(const u8 *data, size_t size)
{
	static const player_t players[NR_DEVICE_OPS] = {
		[DEVICE_TIME]		= play_time,
		[DEVICE_FAULTS]		= play_faults,
		[DEVICE_MEMORY]		= play_memory,
		[DEVICE_STORE]		= play_store,
		[DEVICE_UNMAP]		= play_unmap,
		[DEVICE_REGISTER]	= play_register,
		[DEVICE_DOORBELL]	= play_doorbell,
		[DEVICE_LINK]		= play_link,
		[DEVICE_COMMAND]	= play_command,
		[DEVICE_SEND]		= play_descriptor,
		[DEVICE_RECV]		= play_descriptor,
	};

	nr_pieces = 0;
	grants_begin();
	world_begin();
	/* The input may hand over any address. grants.c knows which it has. */
	sim_faults.stray_dma = true;

	input_play(data, size, players, NR_DEVICE_OPS);
	world_run(MSEC);
	sim_end();
	return 0;
}
