// SPDX-License-Identifier: GPL-2.0
/* A program learns why its request has failed. */
#include <stdarg.h>
#include <sys/mman.h>

#include "test.h"

static const struct mistake {
	const char *name;
	bool remote;
	enum weir_cause cause;
	const char *words;
} mistakes[] = {
	{ "no_rkey", true, WEIR_CAUSE_RKEY_UNKNOWN, "rkey names no memory region" },
	{ "remote_end", true, WEIR_CAUSE_RKEY_RANGE, "outside the rkey's region" },
	{ "no_remote_write", true, WEIR_CAUSE_RKEY_ACCESS, "not allow this kind of remote access" },
	{ "remote_pd", true, WEIR_CAUSE_RKEY_PD, "rkey's region is in another PD" },
	{ "no_lkey", false, WEIR_CAUSE_LKEY_UNKNOWN, "lkey names no memory region" },
	{ "local_end", false, WEIR_CAUSE_LKEY_RANGE, "outside the lkey's region" },
	{ "no_local_write", false, WEIR_CAUSE_LKEY_ACCESS, "not allow local write" },
	{ "local_pd", false, WEIR_CAUSE_LKEY_PD, "lkey's region is in another PD" },
};

/* What the provider prints while @cq gives its next completion. */
static char *printed_for(struct ibv_cq *cq, struct ibv_wc *wc)
{
	int file = memfd_create("stderr", 0), saved = dup(STDERR_FILENO);
	char *text = CHECK(calloc(1, PAGE));

	dup2(file, STDERR_FILENO);
	*wc = next_wc(cq);
	dup2(saved, STDERR_FILENO);
	CHECK(pread(file, text, PAGE - 1, 0) >= 0);
	return text;
}

static __printf(2, 3) void check_has(const char *text, const char *fmt, ...)
{
	va_list args;
	char *part;

	va_start(args, fmt);
	CHECK(vasprintf(&part, fmt, args) > 0);
	va_end(args);
	if (!strstr(text, part))
		FAIL("no '%s' in '%s'", part, text);
}

/* Post a WRITE or a READ with the mistake. Returns what it names of the bad region. */
static struct ibv_sge make_mistake(struct end *e, const struct mistake *row)
{
	u32 kind = row->cause - row->remote * (WEIR_CAUSE_RKEY_UNKNOWN - WEIR_CAUSE_LKEY_UNKNOWN);
	struct host *host = row->remote ? e->peer->host : e->host;
	struct ibv_pd *pd = kind == WEIR_CAUSE_LKEY_PD ? ibv_alloc_pd(host->ctx) : host->pd;
	struct ibv_mr *mr = new_mr(pd, PAGE, kind == WEIR_CAUSE_LKEY_ACCESS ? 0 : FULL_ACCESS);
	struct ibv_sge bad = sge_of(mr, kind == WEIR_CAUSE_LKEY_RANGE, PAGE);
	struct ibv_send_wr *wr = work(e, IBV_WR_RDMA_READ, 0, PAGE);

	bad.lkey ^= kind == WEIR_CAUSE_LKEY_UNKNOWN ? BIT(31) : 0;
	if (row->remote)
		wr = work_on(e, IBV_WR_RDMA_WRITE, (void *)bad.addr, bad.lkey, PAGE);
	else
		*wr->sg_list = bad;
	post(e, wr);
	return bad;
}

TABLE_TEST(everyday_mistake, mistakes)
{
	struct ibv_sge bad;
	struct ibv_wc wc;
	struct end *e;
	char *text;

	setenv("WEIR_DEBUG", "1", 1);
	open_hosts();
	/* Each PCI function is a host of its own. */
	e = connect_ends(new_end(&near), new_end(on_pci(&near) || on_pci(&far) ? &near : &far));
	receive(e->peer, 0, 1);
	receive(e->peer, 0, 1);
	bad = make_mistake(e, row);

	text = printed_for(e->scq, &wc);
	CHECK_EQ(wc.status, row->remote ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
	CHECK_EQ(wc.vendor_err, row->cause);
	check_has(weirdv_vendor_err_str(wc.vendor_err), "%s", row->words);
	check_has(text, "QP %u: send ", e->qp->qp_num);
	check_has(text, "%s", row->words);
	check_has(text, "key %#x", bad.lkey);
	check_has(text, "%d bytes at %#lx", PAGE, bad.addr);
	check_has(text, "the peer is QP %u", e->peer->qp->qp_num);
	if (!row->remote)
		return;

	text = printed_for(e->peer->rcq, &wc);
	CHECK_EQ(wc.vendor_err, WEIR_CAUSE_FLUSHED);
	check_has(text, "a request of the peer had failed: %s", weirdv_vendor_err_str(row->cause));
	if (row->cause == WEIR_CAUSE_RKEY_RANGE)
		check_has(text, "the region has %d bytes at %#lx", PAGE, bad.addr - 1);
	CHECK(!*printed_for(e->peer->rcq, &wc));
}

TEST(nothing_is_printed_unasked)
{
	struct end *e = new_pair();
	struct ibv_wc wc;

	make_mistake(e, mistakes);
	CHECK(!*printed_for(e->scq, &wc));
}

TEST(every_cause_has_its_own_sentence, NO_HOSTS)
{
	for (u32 i = 0; i <= WEIR_NR_CAUSES; i++)
		for (u32 j = 0; j < i; j++)
			CHECK(strcmp(weirdv_vendor_err_str(i), weirdv_vendor_err_str(j)));
	CHECK(weirdv_vendor_err_str(~0U));
}
