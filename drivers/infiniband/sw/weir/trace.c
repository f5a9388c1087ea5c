// SPDX-License-Identifier: GPL-2.0
/* Events hold names and not numbers, so that a filter can use them. */
#ifndef __CHECKER__
#include <linux/weir/counters.h>
#include <linux/weir/causes.h>

static const char *const weir_status_names[] = {
	[WEIR_WC_LOCAL_LENGTH]		= "local_length",
	[WEIR_WC_LOCAL_QP_OP]		= "local_qp_op",
	[WEIR_WC_LOCAL_PROTECTION]	= "local_protection",
	[WEIR_WC_LOCAL_ACCESS]		= "local_access",
	[WEIR_WC_MEMORY_OP]		= "memory_op",
	[WEIR_WC_BAD_RESPONSE]		= "bad_response",
	[WEIR_WC_REMOTE_INVALID]	= "remote_invalid",
	[WEIR_WC_REMOTE_ACCESS]		= "remote_access",
	[WEIR_WC_REMOTE_OP]		= "remote_op",
	[WEIR_WC_RETRY_EXCEEDED]	= "retry_exceeded",
	[WEIR_WC_RNR_EXCEEDED]		= "rnr_exceeded",
	[WEIR_WC_WAIT_BROKEN]		= "wait_broken",
	[WEIR_WC_REMOTE_ABORT]		= "remote_abort",
	[WEIR_WC_RESPONSE_TIMEOUT]	= "response_timeout",
	[WEIR_WC_FATAL]			= "fatal",
	[WEIR_WC_GENERAL]		= "general",
};

static_assert(ARRAY_SIZE(weir_status_names) == WEIR_NR_WC_STATUSES);

#define CREATE_TRACE_POINTS
#include "trace.h"
#endif
