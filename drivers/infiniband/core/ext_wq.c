// SPDX-License-Identifier: GPL-2.0
/* The core's workqueue. Within ib_core we have no module init, so its users count. */
#include "ext_priv.h"

struct workqueue_struct *ib_ext_wq;
static unsigned int ib_ext_wq_users;
static DEFINE_MUTEX(ib_ext_wq_lock);

int ib_ext_wq_get(void)
{
	guard(mutex)(&ib_ext_wq_lock);

	if (!ib_ext_wq_users) {
		/* Storage waits for this work. */
		ib_ext_wq = alloc_workqueue("ib_core_ext", WQ_MEM_RECLAIM | WQ_UNBOUND, 0);
		if (!ib_ext_wq)
			return -ENOMEM;
	}
	ib_ext_wq_users++;
	return 0;
}

void ib_ext_wq_put(void)
{
	guard(mutex)(&ib_ext_wq_lock);

	if (!--ib_ext_wq_users)
		destroy_workqueue(ib_ext_wq);
}
