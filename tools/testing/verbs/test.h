/* SPDX-License-Identifier: GPL-2.0 */
/* What cases are made of. Each begins in a new process, with two contexts. */
#ifndef VERBS_TEST_H
#define VERBS_TEST_H

#include <infiniband/weirdv.h>
#include <linux/bits.h>
#include <rdma/weir-hw.h>
#include <rdma/weir-abi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ibv/qp.h"
#include "rnd.h"
#include "runner.h"
#include "thread.h"

/* A second case posts the same work through ibv_wr_start(). */
#define BOTH_WAYS	WITH_VARIANT
/* It begins with no context, and needs no device. */
#define NO_HOSTS	SUITE_FLAG

/* pattern.c */

void fill(void *buf, size_t length, u32 seed);
void check_filled(const void *buf, size_t length, u32 seed);
void check_zero(const void *buf, size_t length);

/* system.c */

#define PAGE		4096

void *map_anonymous(size_t length, int flags);
void *map_pages(size_t length);
void *map_shared(size_t length);
int open_dmabuf(size_t length, u8 **view, int memfd_flags);
u64 read_number(const char *path, const char *label);
u64 pinned_bytes(void);
u64 pinned_pages_of_all(void);
pid_t spawn(void (*fn)(void *arg), void *arg);
void reap(pid_t pid);
void await_script(void);

/* inject.c */

/* A call that is to meet a fault at each of its allocations in turn. */
struct fault_case {
	const char *name;
	/* It returns an errno. */
	int (*call)(void);
	/* After a success: see that it has worked, and take it back. */
	void (*undo)(void);
	/* Optional. After a failure: see that nothing has changed, or clear up. */
	void (*recover)(void);
	/* Optional, and once. */
	void (*prepare)(void);
	/* What it may fail with, besides ENOMEM and EFAULT. */
	int errors[2];
	bool any_error;
	/* The faults are for the kernel's workers, and not for the caller. */
	bool workers;
	/* With a @stride, it tries the first @head faults and thins out to one in so many. */
	u32 head, stride;
	/* How many of the first to leave out. */
	u32 spared;
};

bool fault_has_come(void);
bool end_faults(void);
u32 count_faults(int (*call)(void), int err);
void inject_each_fault(const struct fault_case *fc);

/* connection.c */

int cm_connect(void);
void cm_talk_and_part(void);
void cm_clear(void);

/* interpose.c */

/* While it is set, it may change what the provider is about to tell the driver. */
extern void (*tamper)(void *request);
/* So many of the next commands fail with ENOMEM, and never reach the kernel. */
extern u32 commands_to_fail;
extern __thread u64 locks_taken;

/* The driver's own part of this thread's last command that had one. */
const void *last_request(void);
const void *last_response(void);
size_t ring_size(const struct weir_ib_user_ring *ring);
struct weir_record *ring_record(const struct weir_ib_user_ring *ring);
int raw_post_send(struct ibv_qp *qp, const struct ib_uverbs_send_wr *wr);

/* fixture.c */

#define GRH		40
#define MTU		1024
#define BUF_SIZE	(16 * PAGE)
#define FULL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS | IBV_ACCESS_MW_BIND)

struct host {
	struct ibv_device *device;	/* both hosts may have the same */
	struct ibv_context *ctx;
	struct ibv_pd *pd;
	struct ibv_gid_entry gid;	/* an IPv4 address at first */
};

extern struct host near, far;

/* What is left out gets a default. */
struct end_init {
	enum ibv_qp_type type;
	struct ibv_qp_cap cap;
	u32 depth;			/* of both queues */
	size_t size;			/* of the buffer */
	int access;			/* for it, besides every right */
	struct ibv_pd *pd;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq;
	u32 cross;			/* flags for weirdv_create_qp() */
	bool signal_all;
};

/* A QP, with a zeroed buffer that has every right. */
struct end {
	struct host *host;
	struct end *peer;
	struct ibv_qp *qp;
	struct ibv_qp_ex *qpx;
	struct ibv_qp_cap cap;
	struct ibv_qp_attr attr;	/* for the moves from RESET to RTS */
	struct ibv_cq *scq, *rcq;
	struct ibv_ah *ah;		/* UD: of the peer */
	struct ibv_mr *mr;
	u8 *buf;
	struct weir_ib_create_qp rings;
	u64 serial;
};

#define END_INIT(...)		((struct end_init) { __VA_ARGS__ })
#define new_end(host, ...)	open_end(host, END_INIT(__VA_ARGS__))
/* Both are in RTS. It returns the near one. */
#define new_pair(...)		open_pair(END_INIT(__VA_ARGS__))

void open_hosts(void);
bool is_ipv4(const union ibv_gid *gid);
bool is_link_local(const union ibv_gid *gid);
void use_ipv6(void);
union ibv_gid parse_gid(const char *text);
struct ibv_device_attr limits(void);
bool on_pci(const struct host *host);
u64 counter(const struct host *host, const char *name);
char *resource_counts(void);
struct ibv_ah_attr path_to(const struct host *host, const union ibv_gid *gid);
struct ibv_cq *new_cq(struct host *host, int entries);
struct ibv_mr *new_mr(struct ibv_pd *pd, size_t length, int access);
struct ibv_mr *new_paged_mr(struct host *host, void *addr, size_t length);
int advise(const struct ibv_mr *mr, enum ibv_advise_mr_advice advice, u32 flags, u32 length);
struct ibv_srq *new_srq(struct host *host, u32 depth);
struct ibv_xrcd *open_xrcd(struct host *host, int fd);
struct ibv_srq *create_xrc_srq(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq);
struct ibv_qp *create_xrc_target(struct ibv_xrcd *xrcd);
struct end *open_end(struct host *host, struct end_init params);
void close_end(struct end *e);
void set_peer(struct end *e, struct end *peer);
void set_peer_group(struct end *e, const union ibv_gid *group);
void move(struct end *e, enum ibv_qp_state state);
void bring_up(struct end *e);
struct end *connect_ends(struct end *a, struct end *b);
struct end *open_pair(struct end_init params);
struct ibv_qp_attr query(struct end *e);
void expect_event(struct host *host, enum ibv_event_type type, const void *object);
bool readable(int fd, int msecs);
void expect_no_event(struct host *host);

/* A table of both connected services. */
extern const struct service {
	const char *name;
	enum ibv_qp_type type;
} connected[2];

/* A table of both ways to register memory. */
extern const struct memory {
	const char *name;
	int access;
} memories[2];

/* work.c */

struct ibv_sge sge_of(const struct ibv_mr *mr, size_t offset, u32 length);
struct ibv_send_wr *work(struct end *e, enum ibv_wr_opcode opcode, u32 offset, u32 length);
struct ibv_send_wr *work_on(struct end *e, enum ibv_wr_opcode opcode, const void *remote,
			    u32 rkey, u32 length);
struct ibv_send_wr *bind_work(struct end *e, struct ibv_mw *mw, u32 offset, u32 length,
			      int access);
struct ibv_mw *new_window(struct end *e, enum ibv_mw_type type);
struct ibv_mw *bind_window(struct end *e, u32 offset, u32 length, int access);
struct ibv_send_wr *wait_work(struct ibv_cq *cq, u32 count, int flags);
struct ibv_send_wr *enable_work(enum ibv_wr_opcode opcode, struct end *target, u32 count,
				int flags);
void build_chain(struct end *e, const struct ibv_send_wr *wr);
int try_post(struct end *e, struct ibv_send_wr *wr);
void post(struct end *e, struct ibv_send_wr *wr);
int try_receive(struct end *e, u32 offset, u32 length);
void receive(struct end *e, u32 offset, u32 length);
struct ibv_wc next_wc(struct ibv_cq *cq);
struct ibv_wc expect(struct ibv_cq *cq, u64 wr_id, enum ibv_wc_status status);
void expect_successes(struct ibv_cq *cq, u32 count);
void expect_none(struct ibv_cq *cq);
struct ibv_wc finished(struct end *e, const struct ibv_send_wr *wr, enum ibv_wc_status status);
struct ibv_wc run(struct end *e, struct ibv_send_wr *wr, enum ibv_wc_status status);
void start_one(struct end *e);
void complete_one(struct end *e, enum ibv_wc_opcode opcode, enum ibv_wc_status status);
void send_to_peer(struct end *e, u32 offset, u32 length);
void check_rdma(struct end *e, struct ibv_send_wr *wr, void *view, u32 seed);
void check_write(struct end *e, void *to, u32 rkey, u32 length, enum ibv_wc_status status);
struct ibv_wc exchange(struct end *e, u32 length);
void post_mixture(struct end *e);
bool finish_mixture(struct end *e);

#endif /* VERBS_TEST_H */
