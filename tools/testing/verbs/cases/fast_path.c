// SPDX-License-Identifier: GPL-2.0
/* The system calls that posting and polling do without. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "test.h"

#define BATCH	8

static void traced(void *unused)
{
	struct end *e = new_pair(.cross = WEIRDV_QP_CREATE_CROSS_CHANNEL);
	struct end *shared = new_end(&far, .srq = new_srq(&far, BATCH));
	struct ibv_send_wr *hold = wait_work(e->rcq, 1, 0);
	struct ibv_wc wcs[BATCH];
	pid_t self = getpid();

	for (u32 i = 0; i < BATCH; i++)
		send_to_peer(e, 0, 8);
	WAIT_UNTIL(READ_ONCE(ring_record(&e->rings.sq)->need_kick));
	CHECK_OK(ptrace(PTRACE_TRACEME, 0, NULL, NULL));
	kill(self, SIGSTOP);

	CHECK_EQ(ibv_poll_cq(e->peer->rcq, BATCH, wcs), BATCH);
	CHECK_EQ(ibv_poll_cq(e->peer->rcq, BATCH, wcs), 0);
	CHECK_OK(ibv_req_notify_cq(e->peer->rcq, 0));
	for (u32 i = 0; i < BATCH; i++) {
		receive(e->peer, 0, 8);
		receive(shared, 0, 8);
	}
	kill(self, SIGSTOP);

	post(e, hold);
	kill(self, SIGSTOP);

	WAIT_UNTIL(!READ_ONCE(ring_record(&e->rings.sq)->need_kick));
	kill(self, SIGSTOP);

	for (u32 i = 0; i < BATCH; i++)
		post(e, work(e, IBV_WR_SEND, 0, 8));
	kill(self, SIGSTOP);
}

static int next_stop(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	CHECK(WIFSTOPPED(status));
	return WSTOPSIG(status);
}

/* Each call stops the process twice, and the last is its kill(). */
static u32 calls_until_sigstop(pid_t pid)
{
	for (u32 stops = 0;; stops++) {
		CHECK_OK(ptrace(PTRACE_SYSCALL, pid, NULL, NULL));
		if (next_stop(pid) == SIGSTOP)
			return stops / 2 - 1;
	}
}

TEST(system_calls, BOTH_WAYS)
{
	pid_t pid = spawn(traced, NULL);

	CHECK_EQ(next_stop(pid), SIGSTOP);
	/* Polling, arming and receives */
	CHECK_EQ(calls_until_sigstop(pid), 0);
	/* The doorbell of a queue that sleeps */
	CHECK_EQ(calls_until_sigstop(pid), !on_pci(&near));
	calls_until_sigstop(pid);
	/* Sends to a queue that does not */
	CHECK_EQ(calls_until_sigstop(pid), 0);
	CHECK_OK(ptrace(PTRACE_DETACH, pid, NULL, NULL));
	reap(pid);
}

/* The queue is held, so the device leaves its flag as the test has set it. */
TEST(optional_doorbell_waits_until_the_program_would, BOTH_WAYS)
{
	struct end *e = new_pair(.cross = WEIRDV_QP_CREATE_CROSS_CHANNEL, .depth = BATCH);
	struct ibv_cq *cqs[] = { e->scq, e->rcq };
	u32 posted = 1;
	struct ibv_wc wc;
	u64 rung;

	post(e, wait_work(e->rcq, 1, 0));
	WAIT_UNTIL(!READ_ONCE(ring_record(&e->rings.sq)->need_kick));
	rung = counter(&near, "doorbells");
	WRITE_ONCE(ring_record(&e->rings.sq)->need_kick, htole32(WEIR_KICK_OPTIONAL));

	for (u32 i = 0; i < ARRAY_SIZE(cqs); i++, posted++) {
		post(e, work(e, IBV_WR_RDMA_WRITE, 0, 8));
		CHECK_EQ(counter(&near, "doorbells"), rung);
		CHECK_EQ(ibv_poll_cq(cqs[i], 1, &wc), 0);
		CHECK_EQ(ibv_poll_cq(cqs[i], 1, &wc), 0);
		CHECK_EQ(counter(&near, "doorbells"), ++rung);
	}
	for (; posted < e->cap.max_send_wr; posted++) {
		CHECK_EQ(counter(&near, "doorbells"), rung);
		post(e, work(e, IBV_WR_RDMA_WRITE, 0, 8));
	}
	CHECK_EQ(counter(&near, "doorbells"), rung + 1);
}

static struct end *pair_with_system_call_doorbell(void)
{
	struct end *e = new_pair();

	if (on_pci(&near))
		skip("the doorbell is a page");
	WAIT_UNTIL(READ_ONCE(ring_record(&e->rings.sq)->need_kick));
	return e;
}

TEST(doorbell_that_fails_for_a_moment, BOTH_WAYS)
{
	struct end *e = pair_with_system_call_doorbell();

	commands_to_fail = 3;
	exchange(e, 8);
	CHECK_EQ(commands_to_fail, 0);
}

/* The device comes back for the first request, and so runs the second too. */
TEST(doorbell_that_fails_behind_a_request)
{
	struct end *e = pair_with_system_call_doorbell();
	struct ibv_send_wr *first = work(e, IBV_WR_SEND, 0, 8), *second;

	post(e, first);
	WAIT_UNTIL(READ_ONCE(ring_record(&e->rings.sq)->need_kick));
	second = work(e, IBV_WR_RDMA_WRITE, PAGE, 8);
	commands_to_fail = ~0U;
	post(e, second);
	commands_to_fail = 0;

	receive(e->peer, 0, 8);
	finished(e, first, IBV_WC_SUCCESS);
	finished(e, second, IBV_WC_SUCCESS);
}

TEST(doorbell_that_keeps_failing, BOTH_WAYS)
{
	struct end *e = pair_with_system_call_doorbell();

	fill(e->buf + PAGE, 8, 1);
	commands_to_fail = ~0U;
	CHECK_FAILS(try_post(e, work(e, IBV_WR_RDMA_WRITE, PAGE, 8)), ENOMEM);
	commands_to_fail = 0;

	exchange(e, 8);
	check_zero(e->peer->buf + PAGE, 8);
}
