// SPDX-License-Identifier: GPL-2.0
/*
 * Counting what the engine has sent until the NIC has. A buffer is charged to a socket, since
 * only that charge passes to the packets when Linux splits a burst. The socket's own callback
 * wakes us, so a buffer that outlives its link calls nothing of this module.
 */
#include <net/sock.h>

#include "soft.h"

void weir_sndq_charge(struct weir_sndq *queue, struct sk_buff *skb)
{
	skb_set_owner_w(skb, queue->sock->sk);
}

u32 weir_plat_queued(struct weir_plat *plat, u32 txq)
{
	return sk_wmem_alloc_get(weir_plat_link(plat)->sndqs[txq].sock->sk);
}

/* A socket wakes its waiters while it has less than half of sk_sndbuf. */
bool weir_plat_watch(struct weir_plat *plat, u32 txq, u32 level)
{
	WRITE_ONCE(weir_plat_link(plat)->sndqs[txq].sock->sk->sk_sndbuf, 2 * (level + 1));
	/* Either the next buffer to be freed sees that, or we see that it has gone. */
	smp_mb();
	return weir_plat_queued(plat, txq) >= level;
}

static int weir_sndq_wake(struct wait_queue_entry *wait, unsigned int mode, int flags, void *key)
{
	struct weir_sndq *queue = container_of(wait, struct weir_sndq, wait);
	struct weir_link *link = queue->link;

	WRITE_ONCE(queue->sock->sk->sk_sndbuf, 0);
	guard(rcu)();
	weir_hca_txq_drained(link->hca, queue - link->sndqs);
	return 0;
}

/* A socket of the link's own namespace would have to go with that, buffers and all. */
int weir_sndqs_create(struct weir_link *link)
{
	struct weir_sndq *queue;
	int err;

	for (queue = link->sndqs; queue < link->sndqs + WEIR_NR_TXQS; queue++) {
		err = sock_create_kern(&init_net, AF_INET, SOCK_DGRAM, IPPROTO_UDP, &queue->sock);
		if (err) {
			queue->sock = NULL;
			weir_sndqs_destroy(link);
			return err;
		}
		queue->link = link;
		queue->sock->sk->sk_sndbuf = 0;
		/* While any socket has this, NICs use the reserves for what arrives. */
		sk_set_memalloc(queue->sock->sk);
		init_waitqueue_func_entry(&queue->wait, weir_sndq_wake);
		add_wait_queue(sk_sleep(queue->sock->sk), &queue->wait);
	}
	return 0;
}

/* The engine must have no QP left that could send. */
void weir_sndqs_destroy(struct weir_link *link)
{
	struct weir_sndq *queue;

	for (queue = link->sndqs; queue < link->sndqs + WEIR_NR_TXQS && queue->sock; queue++) {
		remove_wait_queue(sk_sleep(queue->sock->sk), &queue->wait);
		sk_clear_memalloc(queue->sock->sk);
		sock_release(queue->sock);
	}
}
