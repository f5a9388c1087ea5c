/* SPDX-License-Identifier: GPL-2.0 */
/* Devices, connections, buffers and work requests, on top of the model driver. */
#ifndef MODEL_FIXTURE_H
#define MODEL_FIXTURE_H

#include "driver.h"

/* fixture.c */

/* The last byte of an address. The peer has no device; see peer.h. */
enum { HOST_A = 1, HOST_B, HOST_PEER };
enum { GID_IPV4, GID_IPV6 };

#define TEST_PD		7
#define TEST_QKEY	0x11223344
#define USER_OWNER	5
#define FULL_ACCESS	(WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_REMOTE_WRITE | \
			 WEIR_ACCESS_REMOTE_READ | WEIR_ACCESS_REMOTE_ATOMIC)
#define RW		(WEIR_ACCESS_REMOTE_WRITE | WEIR_ACCESS_REMOTE_READ)
#define BIND_ACCESS	(WEIR_ACCESS_LOCAL_WRITE | WEIR_ACCESS_MW_BIND)

extern struct drv_dev *dev_a, *dev_b;

/* How the next QPs are made and connected. A test changes what it needs. */
struct qp_config {
	enum weir_qp_type type;	/* of connections */
	u32 flags;		/* WEIR_QP_* */
	u32 cq_flags;
	struct drv_cq *send_cq;	/* these three, if the QP is of their device */
	struct drv_cq *recv_cq;
	struct drv_srq *srq;
	u32 owner;
	u32 user;
	u32 pd;
	u32 access;
	u32 psn;		/* the first, in both directions */
	u8 log_depth;
	u8 log_cq_depth;
	u8 gid_index;
	u8 dmac[6];
	u8 tclass;
	u8 log_mtu;
	u8 rd_atomic;
	u8 timeout;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	bool peer_sees_polls;	/* see peer.h */
};

extern struct qp_config config;
extern const struct qp_config usual_config;

struct buffer;

struct pair {
	struct drv_qp *a, *b;
};

void fixture_begin(void);
struct drv_dev *dev_create(u8 address);
void dev_populate(struct drv_dev *dev);
void dev_start(struct drv_dev *dev);
void fast_paths(u32 paths, bool on);
void fast_paths_draw(void);
void make_gid(u8 *gid, u32 host, u32 gid_index);
const u8 *make_mgid(u16 id);
struct weir_av make_av(u32 host);
struct weir_gid_attr gid_attr(const struct drv_dev *dev, u32 index);
void gid_set(struct drv_dev *dev, u32 index, struct weir_gid_attr attr);
void gid_clear(struct drv_dev *dev, u32 index);
void gid_move_to_vlan(struct drv_dev *dev, u32 index, u16 vlan);
struct drv_cq *cq_create(struct drv_dev *dev);
void cq_destroy(struct drv_cq *cq);
void qp_destroy(struct drv_qp *qp);
struct drv_qp *qp_create(struct drv_dev *dev, enum weir_qp_type type);
struct weir_qp_attr qp_attr(enum weir_qp_state state, u32 host, u32 dest_qp);
void qp_move(struct drv_qp *qp, enum weir_qp_state state);
u32 qp_attr_mask(enum weir_qp_type type, enum weir_qp_state state);
void qp_bring_up(struct drv_qp *qp, enum weir_qp_state state, u32 host, u32 dest_qp);
struct drv_srq *srq_create(u8 log_depth);
struct drv_srq *xrc_srq_create(struct drv_cq *cq, u32 domain);
void srq_post(struct drv_srq *srq, const struct buffer *buf, u32 tag);
struct drv_qp *loop_create(u32 flags);
struct drv_qp *cross_create(void);
struct drv_qp *ud_create(struct drv_dev *dev, enum weir_qp_type type);
void pair_connect(struct pair p);
struct pair pair_between(struct drv_dev *a, struct drv_dev *b);
struct pair pair_create(void);
void pair_reconnect(struct pair p);

#define RTR_MASK	(WEIR_QPA_STATE | WEIR_QPA_AV | WEIR_QPA_MTU | \
			 WEIR_QPA_DEST_QP | WEIR_QPA_RQ_PSN | \
			 WEIR_QPA_MAX_DEST_RD_ATOMIC | WEIR_QPA_MIN_RNR_TIMER)
#define RTS_MASK	(WEIR_QPA_STATE | WEIR_QPA_SQ_PSN | WEIR_QPA_TIMEOUT | \
			 WEIR_QPA_MAX_RD_ATOMIC | WEIR_QPA_RETRY_COUNT | \
			 WEIR_QPA_RNR_RETRY)

u64 both_counters(enum weir_counter id);
struct weir_cqe expect_send(struct drv_qp *qp, enum weir_wc_status status);
struct weir_cqe expect_recv(struct drv_qp *qp, enum weir_wc_status status);
u32 next_send_status(struct drv_qp *qp);
void expect_sends(struct drv_qp *qp, u32 first, u32 count);
void expect_no_completion(struct drv_qp *qp);
void expect_event(struct drv_dev *dev, u32 vector, enum weir_event type,
		  u32 handle, u32 number);
void expect_qp_event(struct drv_qp *qp, enum weir_event type);
void expect_overrun(struct drv_cq *cq);
void expect_cq_event(struct drv_cq *cq);
void expect_no_event(struct drv_dev *dev, u32 vector);

/* buffer.c */

struct extent {
	u32 pos;		/* in the memory, after the one before it */
	u32 len;
};

/* Random bytes between guards. With pages, those lie in reverse order. */
struct buffer {
	struct drv_dev *dev;
	struct sim_mem *mem;
	u64 addr;
	u32 len;
	u32 key;
	u32 offset;		/* in the first page */
	u32 nr_pages;
	u8 page_shift;
	struct extent *extents;	/* with gaps, in place of the pages */
};

struct buffer *buffer_dma(struct drv_dev *dev, u32 len);
struct buffer *buffer_paged(struct drv_dev *dev, u32 len, u8 page_shift,
			    u32 offset);
struct buffer *buffer_mr_at(struct drv_dev *dev, u32 len, u32 offset, u32 access);
struct buffer *buffer_mr(struct drv_dev *dev, u32 len, u32 access);
struct buffer *buffer_gaps(struct drv_dev *dev, u32 len, u32 nr_extents);
struct buffer *buffer_part(const struct buffer *buf, u32 offset, u32 len);
u64 buffer_page(const struct buffer *buf, u32 i);
struct weir_cmd buffer_mr_cmd(const struct buffer *buf, u32 access);
void buffer_register(struct buffer *buf, u32 access);
void buffer_write(struct buffer *buf, const u8 *data);
u8 *buffer_bytes(const struct buffer *buf);
void buffer_check_guards(const struct buffer *buf);
bool buffer_holds(const struct buffer *buf, const u8 *data);
struct weir_sge buffer_sge(const struct buffer *buf);
struct sim_mem *buffer_list(const struct buffer *buf);
u32 mr_create(struct drv_dev *dev, enum weir_mr_type type, u32 nr_pages);
u32 mr_modify(u32 key, struct buffer *buf, u32 access);
void mr_destroy(struct drv_dev *dev, u32 key);
u32 dma_mr_create(struct drv_dev *dev);
u32 fast_mr_create(struct drv_dev *dev, u32 nr_pages);
struct buffer *buffer_fast(struct drv_qp *qp, u32 len);
struct buffer *buffer_fast_gaps(struct drv_qp *qp, u32 len, u32 nr_extents);
u32 next_key(u32 key);

/* work.c. All requests are signalled. A NULL buffer is an empty one. */

struct drv_wr wr_send(const struct buffer *local);
struct drv_wr wr_send_imm(const struct buffer *local, u32 imm);
struct drv_wr wr_send_inv(const struct buffer *local, u32 key);
struct drv_wr wr_datagram(const struct buffer *local, u32 host, u32 dest_qp);
struct drv_wr wr_multicast(const struct buffer *local, const u8 *mgid);
struct drv_wr wr_rdma(u8 opcode, const struct buffer *local,
		      const struct buffer *remote);
struct drv_wr wr_reg(struct buffer *buf, u32 key, u32 access);
struct drv_wr wr_inv(u32 key);
struct drv_wr wr_bind(u32 key, const struct buffer *range, u32 access);
struct drv_wr wr_wait(const struct drv_cq *cq, u64 threshold);
struct drv_wr wr_nothing(const struct drv_qp *qp);
struct drv_wr wr_enable(u8 opcode, const struct drv_qp *qp, u64 threshold);
struct drv_wr unsignalled(struct drv_wr wr);
struct drv_wr fenced(struct drv_wr wr);
bool takes_receive(u8 opcode);
u32 recv_cqe_flags(u8 opcode);
void post(struct drv_qp *qp, struct drv_wr wr);
void post_recv(struct drv_qp *qp, const struct buffer *buf);
struct weir_cqe run_wr(struct drv_qp *qp, struct drv_wr wr,
		       enum weir_wc_status status);
void run_rdma(struct drv_qp *qp, u8 opcode, const struct buffer *local,
	      const struct buffer *remote);
struct weir_cqe run_send(struct drv_qp *from, const struct buffer *src, struct drv_qp *to,
			 const struct buffer *dst);
void add_cqes(struct drv_qp *qp, u32 count);

/* access.c: what a key of dev_b is good for, tried from dev_a */

struct buffer *window_bind(struct drv_qp *qp, enum weir_mr_type type,
			   const struct buffer *range, u32 access);
bool try_access(struct pair p, u8 opcode, const struct buffer *via,
		struct buffer *buf, u32 offset);
bool try_local(struct pair p, struct drv_wr wr);
bool try_send_inv(struct pair p, u32 key);

/* protected.c */

struct protected {
	struct buffer wire;	/* only an address, a length and a key */
	struct buffer *data, *tuples;
	struct weir_pi_extent *extents;
	struct weir_pi_error *error;
	struct drv_wr reg;
};

struct protected *protected_create(struct drv_dev *dev, u32 blocks, struct weir_desc_pi attr,
				   u32 max_extents);

/* atomic.c */

struct drv_wr wr_atomic(u8 opcode, const struct buffer *local,
			const struct buffer *remote, u64 word);
struct buffer *word_mr(struct drv_dev *dev, u32 len, u32 access);
struct buffer *counter_mr(struct drv_dev *dev);
struct drv_wr wr_increment(const struct buffer *local, const struct buffer *counter);
u64 atomic_model(const struct drv_wr *wr, u64 word);
u64 buffer_word(const struct buffer *buf);

#endif /* MODEL_FIXTURE_H */
