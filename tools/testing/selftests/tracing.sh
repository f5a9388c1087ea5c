#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The cross-channel tracepoints, and the examples on two CPUs.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

ROUNDS=70

set_up()
{
	modprobe -a weir_soft rdma_cross
	mount_tracefs
	add_nodes 0 1 2
}

# traced EVENT NAME: the values of NAME in weir1's events.
traced()
{
	grep " $1: guid=$(guid_of weir1) " /run/trace | grep -oP " $2=\\K\\d+"
}

# later EVENT NAME: those from 2 to 20, in order.
later()
{
	traced "$@" | sort -n | awk '$1 >= 2 && $1 <= 20' | xargs
}

run_nodes()
{
	needs_weir
	start_nodes 3 "$@"
	all_succeed
}

# With one write at a time, each of the middle's two queues is held for each. Only
# the first may come before the waits are posted.
waits()
{
	local each

	each=$(seq 2 20 | sed p | xargs)
	trace weir_soft run_nodes chain count=20 depth=1 pause_us=20000
	expect "thresholds held for" "$(later weir_wait_hold threshold)" = "$each"
	expect "the last of them" "$(traced weir_wait_hold threshold | sort -n | tail -n 1)" -eq 21
	expect "thresholds woken for" "$(later weir_wait_wake threshold)" = "$each"
	expect "counts that woke them" "$(later weir_wait_wake count)" = "$each"
}

# Entering a round releases its five requests, and one of those the second send.
enables()
{
	trace weir_soft run_nodes barrier "count=$ROUNDS"
	expect "rounds" "$(logged "barrier: rank=1" rounds)" -eq "$ROUNDS"
	traced weir_enable threshold | sort >/run/thresholds
	{ seq "$ROUNDS"; seq 5 5 $((5 * ROUNDS)); } | sort >/run/expected
	expect "thresholds that were not enabled" "$(comm -23 /run/expected /run/thresholds)" = ""
}

prepare set_up
check "weir_wait_hold and weir_wait_wake follow a chain" waits
check "weir_enable follows a barrier" enables
finish
