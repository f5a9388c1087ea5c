#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# weir and the host's transmit queues: it waits for a slow one, and picks among them by
# class and by flow. Also what the tools show of a path that loses packets.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --timeout 900

# Offsets in an IPv4 packet
TOS=1 PROTOCOL=9 OPCODE=28
CNP=0x81

# slow_down DEV RATE: with room for far less than the senders have posted.
slow_down()
{
	tc qdisc add dev "$1" root tbf rate "$2" burst 32k limit 1m
}

nothing_was_dropped()
{
	expect "waits of $1 for its rate" "$(qdisc_counter "$1" overlimits)" -gt 0
	expect "drops in $1's queue" "$(qdisc_counter "$1" drops)" -eq 0
	expect "bursts refused" $(($(counter weir0 tx_errors) + $(counter weir1 tx_errors))) -eq 0
}

# connections TEST DEV: eight of them have 16 MiB posted.
connections()
{
	add_wire 1500
	slow_down "$2" 10mbit
	run_bench "$1" 65536 32 500 count=8
	nothing_was_dropped "$2"
	expect "time-outs" "$(counter weir0 ack_timeouts)" -eq 0
}

# unreliable TEST SIZE TYPE: every send that completes has reached the peer.
unreliable()
{
	local ROUNDS=$((2048 * 1024 / $2))

	add_wire 1500
	use_ends here "$CLIENT_IP" here "$SERVER_IP"
	slow_down veth0 $((5000 / SLOWER))kbit
	perftest "$1" "$2" -c "$3"
	nothing_was_dropped veth0
	eventually has_received weir1 2048
}

has_backlog()
{
	(($(qdisc_counter veth0 backlog) > 10000))
}

# The buffers are still charged to a link, and a module, that have gone.
queued_packets_outlive_the_module()
{
	add_wire 1500
	attach nvme "$SERVER_IP"
	slow_down veth0 8kbit
	daemon load dd if=/dev/zero of="$REMOTE" bs=1M count=1 oflag=direct
	eventually has_backlog
	# The links may take minutes to go.
	tc qdisc change dev veth0 root tbf rate 80bit burst 2k limit 1m
	rdma link del weir0
	rdma link del weir1
	unload_provider
	has_backlog
	tc qdisc del dev veth0 root
}

# watch_for DEV EMATCH: count the UDP packets that leave and match.
watch_for()
{
	tc qdisc replace dev "$1" clsact
	tc filter del dev "$1" egress
	tc filter add dev "$1" egress protocol ip basic \
		match "u32(u8 17 0xff at $PROTOCOL) and $2" action pass
}

matched()
{
	tc -s -j actions list action gact | jq '[.. | .packets? // empty] | add'
}

# leaves_as DSCP PRIORITY PERFTEST-OPTION...
leaves_as()
{
	watch_for veth0 "u32(u8 $(($1 << 2)) 0xfc at $TOS) and meta(priority eq $2)"
	perftest write_lat 64 "${@:3}"
	expect "packets with DSCP $1 and priority $2" "$(matched)" -ge "$ROUNDS"
}

classes()
{
	add_wire 1500
	use_ends here "$CLIENT_IP" here "$SERVER_IP"
	leaves_as 26 3 --tclass=$((26 << 2)) --sl=3
	leaves_as 0 5 --sl=5
	# As for any socket, this type of service is "interactive".
	leaves_as 4 6 --tclass=$((4 << 2))
}

notifications()
{
	add_lossy_wire loss 5% ecn
	watch_for vlan1 "u32(u8 $CNP 0xff at $OPCODE) and u32(u8 $((48 << 2)) 0xfc at $TOS) and
		meta(priority eq 6)"
	run_bench write 65536 4
	expect "CNPs" "$(counter weir1 cnps_sent)" -gt 0
	expect "those with DSCP 48 and priority 6" "$(matched)" -eq "$(counter weir1 cnps_sent)"
}

# A NIC and a switch both hash the UDP source port.
flows()
{
	add_wire 1500
	ethtool -L veth0 tx 2
	tc qdisc add dev veth0 root mq
	run_bench write 4096 1 300 count=32
	expect "transmit queues in use" \
		"$(tc -s -j qdisc show dev veth0 | jq 'map(select(.parent and .packets > 50)) | length')" -eq 2
}

# most NAME: of the client's QPs.
most()
{
	rdma -dd resource show qp link weir0/1 | grep -oP " drv_$1 \\K\\d+" | sort -n | tail -n 1
}

lossy_path()
{
	local lost again

	add_lossy_wire delay 20ms loss 2%
	attach nvme "$SERVER_IP"
	exchange $((2 * MIB))
	expect "rtt_us" "$(most rtt_us)" -ge "$(most min_rtt_us)"
	expect "min_rtt_us" "$(most min_rtt_us)" -ge 40000
	expect "cwnd" "$(most cwnd)" -ge 1
	expect "sack" "$(most sack)" -eq 1
	has_counted weir0 rx_held 1
	has_counted weir1 sacks_received 1

	lost=$(($(qdisc_counter veth0 drops) + $(qdisc_counter veth1 drops)))
	again=$(counter weir1 retransmits)
	expect "packets that the server sent again, for $lost lost" "$again" -le $((2 * lost))
	expect "those of its QPs" "$(rdma -dd resource show qp link weir1/1 |
		grep -oP ' drv_retransmits \K\d+' | jq -s add)" -eq "$again"
}

if on_pci || [[ $PROVIDER != weir || ${WEIR_PLAIN:-} ]]; then
	check "the host's queues" skip "this is about weir_soft with its default settings"
	finish
fi
check "WRITEs wait for a slow NIC" connections write veth0
check "READ responses wait" connections read veth1
check "UC waits" unreliable write_bw 65536 UC
check "UD waits" unreliable send_bw 1024 UD
check "the traffic class and service level reach the packet" classes
check "CNPs have a class of their own" notifications
check "QPs spread over the transmit queues" flows
check "only lost packets go again, and rdma resource shows the path" lossy_path
check "queued packets outlive the module" queued_packets_outlive_the_module
finish
