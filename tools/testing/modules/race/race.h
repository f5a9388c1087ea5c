/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WEIR_RACE_H
#define WEIR_RACE_H

#include <linux/netdevice.h>
#include <linux/sizes.h>
#include <linux/weir/compat/kernel.h>
#include <rdma/ib_mw.h>

/* Two packets, so that a key can die within a message. */
#define RACE_SIZE	SZ_8K
/* Small extents make a packet's copy last longer than an invalidation takes. */
#define RACE_EXTENT	32
#define RACE_DEPTH	4
#define RACE_POISON	0xde

enum race_method {
	RACE_LOCAL_INV,
	RACE_SEND_INV,
	RACE_WINDOW,
	RACE_DEREG,
};

struct race_results {
	unsigned int rounds;
	unsigned int cut_off;		/* rounds whose key died under a live stream */
	unsigned int torn;		/* rounds whose key died within a WRITE */
	unsigned int reads;		/* that succeeded */
	unsigned int changed;		/* rounds in which the poison was overwritten */
	unsigned int leaked;		/* READs that returned poison */
	atomic_t replays;		/* READ responses seen again on the wire */
	atomic_t poisoned_packets;
};

struct race_queue {
	struct ib_qp *qp;
	struct ib_cq *cq;
};

struct race_host {
	struct net_device *netdev;
	struct ib_device *dev;
	const struct ib_gid_attr *gid;
	struct ib_pd *pd;
	struct race_queue stream;
	/* It outlives the stream's errors, and shares no lock with it. */
	struct race_queue control;
};

struct race {
	enum race_method method;
	bool uc;
	bool gaps;
	u8 stretch;
	struct race_results *results;

	struct race_host initiator;
	struct race_host target;
	u32 psn;

	u8 *buffer;			/* the target's */
	u8 *slots;			/* the initiator's, one for each request */
	struct scatterlist extents[RACE_SIZE / RACE_EXTENT];
	struct ib_mr *mr;
	struct ib_mw *mw;
	u32 rkey;

	/* The invalidator owns the key and what follows, from @start to @done. */
	struct completion start;
	struct completion done;
	bool quit;
	bool stream_ended;
	bool under_stream;
	int error;

	struct packet_type tap;
	u32 tap_psn;			/* a response before this one is a replay */
};

int race_host_open(struct race_host *host, const char *netdev, bool uc);
void race_host_close(struct race_host *host);
int race_connect_stream(struct race *race);
int race_connect_control(struct race *race);
int race_wait(struct race_queue *queue, struct ib_wc *wc);
int race_execute(struct race_queue *queue, struct ib_send_wr *wr);

int race_invalidator(void *data);
int race_round(struct race *race);

bool race_has_poison(const u8 *data, size_t len);
void race_tap_add(struct race *race);

#endif /* WEIR_RACE_H */
