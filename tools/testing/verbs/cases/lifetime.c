// SPDX-License-Identifier: GPL-2.0
/* A process that goes before its objects, and a device that goes before its process. */
#include <signal.h>
#include <sys/wait.h>

#include "test.h"

/* One object of every kind, with a window bound and a wait that holds. */
static void create_one_of_each(void)
{
	union ibv_gid group = { .raw = { 0xff, 0x0e, [15] = 2 } };
	struct end *e = new_pair(.cross = WEIRDV_QP_CREATE_CROSS_CHANNEL);
	struct end *ud = new_end(&near, .type = IBV_QPT_UD, .srq = new_srq(&near, 4));

	set_peer(ud, e->peer);
	bring_up(ud);
	receive(ud, 0, PAGE);
	CHECK_OK(ibv_attach_mcast(ud->qp, &group, 0));
	bind_window(e, 0, 8, IBV_ACCESS_REMOTE_READ);
	post(e, wait_work(ud->rcq, 1, 0));
}

static void work_for_ever(void *rounds)
{
	struct end *e = new_pair();

	create_one_of_each();
	for (;;) {
		post_mixture(e);
		WRITE_ONCE(*(u32 *)rounds, *(u32 *)rounds + 1);
		CHECK(finish_mixture(e));
	}
}

TEST(killed_in_traffic)
{
	u32 *rounds = map_shared(sizeof(*rounds));
	char *before = resource_counts();
	int status;

	for (u32 i = 0; i < (options.long_run ? 40 : 4); i++) {
		pid_t pid;

		*rounds = 0;
		pid = spawn(work_for_ever, rounds);
		WAIT_UNTIL(READ_ONCE(*rounds) > i % 4);
		/* With several CPUs, the kernel's count lags. */
		WAIT_UNTIL(pinned_pages_of_all());
		CHECK(i || strcmp(resource_counts(), before));
		CHECK_OK(kill(pid, SIGKILL));
		CHECK_EQ(waitpid(pid, &status, 0), pid);
		CHECK_EQ(status, SIGKILL);
		WAIT_UNTIL(!pinned_pages_of_all());
	}
	WAIT_UNTIL(!strcmp(resource_counts(), before));
	exchange(new_pair(), PAGE);
}

/* It works for as long as it can, and keeps its objects until the script kills it. */
TEST(victim, STAGED)
{
	struct end *e = new_pair();

	create_one_of_each();
	exchange(e, PAGE);
	puts("# ready");
	do
		post_mixture(e);
	while (finish_mixture(e));
	pause();
}

/* Whatever the script does meanwhile, no byte is lost and no round takes long. */
TEST(bystander, STAGED)
{
	struct end *e = new_pair();
	u64 longest = 0;
	u32 rounds = 0;

	puts("# ready");
	do {
		u64 start = now_ns();

		exchange(e, 4 * PAGE);
		check_rdma(e, work(e, IBV_WR_RDMA_READ, 0, 4 * PAGE), e->peer->buf, ++rounds);
		longest = max(longest, now_ns() - start);
	} while (!readable(STDIN_FILENO, 10));
	fprintf(stderr, "%u rounds, the longest of %llu ms\n", rounds, longest / MSEC);
	CHECK(rounds > 1 && longest < timeout_factor * 10 * SEC);
}

/* The script deletes the near device while this process does nothing. */
TEST(device_removed, STAGED)
{
	struct ibv_comp_channel *channel = CHECK(ibv_create_comp_channel(near.ctx));
	struct ibv_cq *cq = CHECK(ibv_create_cq(near.ctx, 16, NULL, channel, 0));
	struct end *e = connect_ends(new_end(&near, .recv_cq = cq), new_end(&far));
	/* Both are empty, or a retry could find that the region has gone before the QP. */
	struct ibv_send_wr *wr = work(e, IBV_WR_SEND, 0, 0);
	u64 pinned;

	send_to_peer(e->peer, 0, 8);
	receive(e, 1, 8);
	wr->next = work(e, IBV_WR_RDMA_WRITE, 0, 0);
	wr->next->send_flags = 0;
	post(e, wr);
	CHECK_OK(ibv_req_notify_cq(cq, 0));
	create_one_of_each();
	pinned = pinned_bytes();
	await_script();

	expect_event(&near, IBV_EVENT_DEVICE_FATAL, NULL);
	CHECK(pinned_bytes() < pinned);
	expect(cq, 0, IBV_WC_SUCCESS);
	expect(cq, 1, IBV_WC_WR_FLUSH_ERR);
	finished(e, wr, IBV_WC_WR_FLUSH_ERR);
	finished(e, wr->next, IBV_WC_WR_FLUSH_ERR);
	receive(e, 2, 8);
	expect(cq, 2, IBV_WC_WR_FLUSH_ERR);
	run(e, work(e, IBV_WR_SEND, 0, 8), IBV_WC_WR_FLUSH_ERR);
	expect_none(cq);

	CHECK_REFUSED(ibv_alloc_pd(near.ctx), EIO);
	close_end(e);
	CHECK_OK(ibv_close_device(near.ctx));
}
