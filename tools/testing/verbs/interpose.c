// SPDX-License-Identifier: GPL-2.0
/*
 * A view beneath the provider that needs none of its internals. The libraries
 * call these functions in place of the C library's.
 */
#include <dlfcn.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "test.h"

#define KEPT_WORDS	8

void (*tamper)(void *request);
u32 commands_to_fail;
__thread u64 locks_taken;
static __thread u64 request[KEPT_WORDS], response[KEPT_WORDS];

/* Copies the attribute @id to @copy, and returns the original. */
static void *keep(struct ib_uverbs_ioctl_hdr *command, u16 id, u64 *copy)
{
	for (u32 i = 0; i < command->num_attrs; i++) {
		struct ib_uverbs_attr *attr = &command->attrs[i];
		void *data = (void *)(uintptr_t)attr->data;

		if (attr->attr_id != id || !attr->len)
			continue;
		if (id == UVERBS_ATTR_UHW_IN && attr->len <= sizeof(attr->data))
			data = &attr->data;
		memcpy(copy, data, min(attr->len, sizeof(request)));
		return data;
	}
	return NULL;
}

int ioctl(int fd, unsigned long number, ...)
{
	void *arg, *data;
	va_list args;
	int ret;

	va_start(args, number);
	arg = va_arg(args, void *);
	va_end(args);

	if (number == RDMA_VERBS_IOCTL && commands_to_fail) {
		commands_to_fail--;
		errno = ENOMEM;
		return -1;
	}
	data = number == RDMA_VERBS_IOCTL ? keep(arg, UVERBS_ATTR_UHW_IN, request) : NULL;
	if (data && tamper)
		tamper(data);
	ret = syscall(SYS_ioctl, fd, number, arg);
	if (data && !ret)
		keep(arg, UVERBS_ATTR_UHW_OUT, response);
	return ret;
}

static typeof(pthread_spin_lock) *real_spin_lock;
static typeof(pthread_mutex_lock) *real_mutex_lock;

int pthread_spin_lock(pthread_spinlock_t *lock)
{
	if (!real_spin_lock)
		real_spin_lock = dlsym(RTLD_NEXT, __func__);
	locks_taken++;
	return real_spin_lock(lock);
}

int pthread_mutex_lock(pthread_mutex_t *lock)
{
	if (!real_mutex_lock)
		real_mutex_lock = dlsym(RTLD_NEXT, __func__);
	locks_taken++;
	return real_mutex_lock(lock);
}

const void *last_request(void)
{
	return request;
}

const void *last_response(void)
{
	return response;
}

/* Without its record. */
size_t ring_size(const struct weir_ib_user_ring *ring)
{
	return max(1UL << (ring->log_depth + ring->log_stride), sizeof(struct weir_record));
}

struct weir_record *ring_record(const struct weir_ib_user_ring *ring)
{
	return (void *)(uintptr_t)ring->addr + ring_size(ring);
}

/* The uverbs command, which without @wr is the doorbell. Returns an errno. */
int raw_post_send(struct ibv_qp *qp, const struct ib_uverbs_send_wr *wr)
{
	struct ib_uverbs_post_send_resp resp;
	struct {
		struct ib_uverbs_cmd_hdr header;
		u8 body[sizeof(struct ib_uverbs_post_send) + sizeof(*wr)];
	} command = {
		.header = { IB_USER_VERBS_CMD_POST_SEND, sizeof(command) / 4, sizeof(resp) / 4 },
	};
	struct ib_uverbs_post_send *post = (void *)command.body;

	post->response = (uintptr_t)&resp;
	post->qp_handle = qp->handle;
	post->wr_count = !!wr;
	post->wqe_size = sizeof(*wr);
	if (wr)
		post->send_wr[0] = *wr;
	return write(qp->context->cmd_fd, &command, sizeof(command)) < 0 ? errno : 0;
}
