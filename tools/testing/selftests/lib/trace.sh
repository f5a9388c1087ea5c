# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernel's tracepoints.

TRACING=/sys/kernel/tracing

mount_tracefs()
{
	mount -t tracefs tracefs "$TRACING"
}

# trace EVENTS CMD...: leave in /run/trace what fires during CMD, of one event or a
# directory of them.
trace()
{
	: >"$TRACING/trace"
	put "$TRACING/events/$1/enable" 1
	"${@:2}"
	put "$TRACING/events/$1/enable" 0
	cat "$TRACING/trace" >/run/trace
}

# guid_of LINK, as weir's events give it.
guid_of()
{
	local guid

	guid=$(<"/sys/class/infiniband/$1/node_guid")
	echo "${guid//:/}"
}
