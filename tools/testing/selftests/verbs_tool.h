/* SPDX-License-Identifier: GPL-2.0 */
/* What the selftests' small verbs programs share. */
#ifndef VERBS_TOOL_H
#define VERBS_TOOL_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

static inline void *need(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "no %s", what);
	return object;
}

static inline struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "devices");

	while (*list && strcmp(ibv_get_device_name(*list), name))
		list++;
	return need(ibv_open_device(need(*list, name)), "context");
}

#endif /* VERBS_TOOL_H */
