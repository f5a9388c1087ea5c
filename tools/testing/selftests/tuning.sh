#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each fast path is taken with its switch on, and not with it off. rdma_bench checks
# the data either way.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

# is_taken WHAT COUNT: COUNT says how often.
is_taken()
{
	expect "$1" "$2" "$([[ $FAST == Y ]] && echo -gt || echo -eq)" 0
}

# A burst holds what one millisecond carries, and ib_core's moderation compares whole completions
# per millisecond. The emulated debug kernel manages less than one packet in that time.
is_too_slow()
{
	[[ $FAST == Y && $(guest_kernel) == debug ]]
}

# traces EVENT CMD...: how often it comes.
traces()
{
	trace "$@"
	grep -c " ${1#*/}: " /run/trace || true
}

# shares_buffers TEST SIZE DEPTH: more packets went than buffers did.
shares_buffers()
{
	local packets buffers

	packets=$(counter weir0 tx_packets)
	buffers=$(netdev_counter veth0 tx_packets)
	run_bench "$@"
	packets=$(($(counter weir0 tx_packets) - packets))
	buffers=$(($(netdev_counter veth0 tx_packets) - buffers))
	is_too_slow || is_taken "four packets or more a buffer" $((packets / buffers / 4))
}

on_wire()
{
	add_wire 1500
	shares_buffers write 65536 4
	is_taken "predicted packets" "$(counter weir1 predicted_packets)"
	shares_buffers send 64 64
	undamaged weir0 weir1
	! is_too_slow || skip "the data is right, but the debug kernel is too slow for bursts"
}

# calls PROBE: how often a short run passes that kprobe.
calls()
{
	echo "p:tuning/probe $1" >"$TRACING/kprobe_events"
	traces tuning/probe run_bench write 4096 1
	: >"$TRACING/kprobe_events"
}

# A real-time kernel must have neither.
on_this_cpu()
{
	local FAST=$FAST

	! on_realtime_kernel || FAST=N
	add_wire 1500
	is_taken "doorbells that ran inline" "$(calls weir_soft:weir_qp_doorbell)"
	grep -qw avx /proc/cpuinfo || skip "this CPU has no AVX"
	# Others take them too: on a recent kernel, even crc32_le().
	calls "kernel_fpu_begin_mask from=\$stack0:symbol" >/dev/null
	is_taken "uses of the vector registers" "$(grep -c from=weir_ /run/trace || true)"
}

same_host()
{
	local SERVER_IP=$CLIENT_IP

	add_link_pair
	configure veth0 "$CLIENT_IP/24"
	run_bench write "$MIB" 2
	run_bench send 100000 2
	is_taken "direct packets" "$(counter weir0 direct_packets)"
}

# netem marks the packets that ask for it, and drops the rest.
congestion()
{
	add_lossy_wire loss 2% ecn
	run_bench write 65536 4 1000
	run_bench read 262144 2
	is_taken "marked packets" "$(counter weir1 rx_ecn_marked)"
	is_taken "CNPs for WRITEs" "$(counter weir0 cnps_received)"
	is_taken "CNPs for READs" "$(counter weir1 cnps_received)"
}

# A quarter of the losses hit a message's last packet, which no NAK follows.
loss()
{
	add_lossy_wire loss 2%
	run_bench write 4096 1 2000
	is_taken "early retries" "$(counter weir0 early_retries)"
}

# Unless they waited, they would overflow the backlog.
many_qps()
{
	add_wire 1500
	run_bench write 4096 32 4000 count=40
	expect "the fewest WRITEs of a QP" "$(logged rdma_bench: least)" -gt 0
	expect "bursts dropped" "$(($(counter weir0 tx_errors) + $(counter weir1 tx_errors)))" -eq 0
}

# ib_core compares rates over 64 interrupts at a time, and a busy host has few in a second.
moderation()
{
	local link msecs changes

	add_wire 1500
	for link in weir0 weir1; do
		[[ $FAST == N ]] || rdma dev set "$link" adaptive-moderation on
	done
	for msecs in 1000 4000 16000; do
		changes=$(traces rdma_core/cq_modify run_bench send 64 16 "$msecs")
		[[ $FAST == Y && $changes == 0 ]] || break
		! is_too_slow || skip "the debug kernel is too slow for ib_core to see a rate"
	done
	is_taken "changes of moderation" "$changes"
}

# The CQs of the two ends have different vectors, and a QP's work follows its handler.
spread()
{
	local cpu

	add_wire 1500
	put "$TRACING/events/net/net_dev_xmit/filter" 'len > 1000'
	trace net/net_dev_xmit run_bench latency 4096 1 1000
	for cpu in 000 001; do
		expect "bursts from CPU $cpu" "$(grep -c " \[$cpu\] " /run/trace)" -gt 10
	done
}

load_with()
{
	local name options=()

	for name in "${SWITCHES[@]}"; do
		options+=("$name=$FAST")
	done
	modprobe weir_soft "${options[@]}"
}

prepare mount_tracefs
for FAST in Y N; do
	prepare load_with
	check "switches $FAST: bursts, prediction, and batches of sends" on_wire
	check "switches $FAST: running inline, and the vector CRC" on_this_cpu
	check "switches $FAST: the same host" same_host
	check "switches $FAST: congestion" congestion
	check "switches $FAST: loss" loss
	check "switches $FAST: adaptive moderation" moderation
	check "switches $FAST: QPs run on both CPUs" spread
	[[ $FAST == N ]] || check "many QPs lose nothing" many_qps
	prepare unload_provider
done
finish
