#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A flood of bad packets, or of requests to connect, costs no memory, fills no log,
# and does not stop a connection beside it.
# shellcheck source=tools/testing/verbs/lib.sh
. "$(dirname "$0")/../verbs/lib.sh"
build_verbs_test
build_tool roce_send
in_uml uml "$(short_or_long 600 3600)"

PACKETS=$(short_or_long 1000 20000)
REQUESTS=$((PACKETS / 2))
PORT=/sys/class/infiniband/$CLIENT_LINK/ports/1
EXAMPLE_PORT=18600
STRANGER=10.77.0.9
# One lost object for each packet of one kind would be several times as much.
MOST_GROWTH=$((192 * 1024))
# The tables keep the leaves that new numbers fall in: those of a QP, a CQ and two MRs,
# each of 512 bytes and a red zone.
GROWTH_A_CONNECTION=$((4 * 1024))
# A message that is rate-limited comes 10 times in 5 seconds, and says so once.
LINES_A_PERIOD=$((3 * 11))

has_risen()
{
	(($(<"$PORT/$1") >= $2))
}

# pour COUNTER COUNT FROM TO [OPTION...]: a PCI function's queues drop much of it.
pour()
{
	local counter=$1 before least=$2

	[[ $counter == */* ]] || counter=hw_counters/$1
	before=$(<"$PORT/$counter")
	"$TOOLS/roce_send" --count "$2" "${@:5}" veth1 "$(</sys/class/net/veth0/address)" "$3" "$4"
	! on_pci && [[ $1 != */* ]] || least=10
	eventually has_risen "$counter" $((before + least))
	[[ $1 != */* ]] || echo "$1: $(($(<"$PORT/$counter") - before)) of $2"
}

bad_packets()
{
	local ipv4=("$PACKETS" "$SERVER_IP" "$CLIENT_IP") healthy

	healthy=$(rdma resource show qp link "$CLIENT_LINK/1" type RC | grep -oP 'lqpn \K\d+')
	pour rx_bad_icrc "${ipv4[@]}" --alter icrc
	pour rx_bad_icrc "$PACKETS" "$SERVER_IP6" "$CLIENT_IP6" --alter payload
	pour rx_truncated "${ipv4[@]}" --cut 6
	pour rx_bad_length "${ipv4[@]}" --opcode 0x65
	pour rx_bad_header "${ipv4[@]}" --version 1
	pour rx_bad_pkey "${ipv4[@]}" --pkey 0x8001
	pour rx_unknown_qp "${ipv4[@]}" --qpn 0xfffffe
	pour rx_bad_opcode "${ipv4[@]}" --opcode 0x7f
	pour rx_bad_qkey "${ipv4[@]}" --qkey 0x1234
	pour rx_bad_source "$PACKETS" "$STRANGER" "$CLIENT_IP" --opcode 0x04 --qpn "$healthy"
	# These are sound, but no agent of ib_core takes them.
	pour rx_packets "${ipv4[@]}"
}

# requests PORT: QP1 drops what comes while it has no receive.
requests()
{
	pour cm_tx_msgs/rej "$REQUESTS" "$SERVER_IP" "$CLIENT_IP" --connect "$1"
}

# It makes a QP for each request that finds it idle, and waits in vain for the client.
requests_at_a_listener()
{
	local replies

	replies=$(<"$PORT/cm_tx_msgs/rep")
	load_module rdma_example "listen=$CLIENT_IP"
	defer rmmod rdma_example
	requests "$EXAMPLE_PORT"
	eventually has_risen cm_tx_msgs/rep $((replies + 1))
}

# has_shrunk BYTES REPLIES: with both as they were at first.
has_shrunk()
{
	growth=$(($(slab_bytes) - $1))
	accepted=$(($(<"$PORT/cm_tx_msgs/rep") - $2))
	((growth < MOST_GROWTH + accepted * GROWTH_A_CONNECTION))
}

measured()
{
	local before replies growth accepted start=$SECONDS

	replies=$(<"$PORT/cm_tx_msgs/rep")
	before=$(slab_bytes)
	dmesg -C
	strictly "$@"
	if can_count_slab; then
		eventually has_shrunk "$before" "$replies"
		echo "growth in slab: $growth bytes, with $accepted requests accepted"
	fi
	(($(dmesg | wc -l) <= LINES_A_PERIOD * (1 + (SECONDS - start) / 5))) || fail "$(dmesg)"
}

flood()
{
	staged lifetime/bystander measured "$@"
	holdings_return_to "$idle"
}

connects()
{
	WEIR_LONG='' verbs_test cm/reconnect >/run/output || fail "$(</run/output)"
}

prepare install_for_all
prepare load_provider weir
prepare add_wire 1500
prepare join veth0 "$CLIENT_IP6" veth1 "$SERVER_IP6"
idle=$(holdings)

check "bad packets of each kind" flood bad_packets
check "requests for a port with no listener" flood requests 7
check "requests that a listener accepts" flood requests_at_a_listener
check "both QP1s still make connections" connects
finish
