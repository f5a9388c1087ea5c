#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A link's traffic to itself: captures see it, and a port that is down stops it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider

SIZE=65536
ROUNDS=4
# Of 1 KiB, in "pingpong rc $SIZE"
PACKETS=$((2 * ROUNDS * SIZE / 1024))

INTERFACES=(lo any dummy0)

set_up()
{
	modprobe weir_soft "same_host=$1"
	defer rmmod weir_soft
	ip link add dummy0 up type dummy
	defer delete_netdev dummy0
	ip address add "$CLIENT_IP/24" dev dummy0
	add_link weir0 dummy0
	eventually has_gid weir0 "$CLIENT_IP"
	use_ends here "$CLIENT_IP" here "$CLIENT_IP"
}

is_dumped()
{
	(($(stat -c %s "$1") > PACKETS * 1024))
}

# capturing NAME: dumpcap names its file once it has begun, and writes to it only later.
capturing()
{
	eventually grep -qs '^File: ' "/run/logs/$HOSTNAME.$1"
}

# captured NAME INTERFACE: leaves NAME.pcap in the logs.
captured()
{
	local file=/run/$1.pcap direct

	daemon "$1" dumpcap -qP -B 16 -i "$2" -f 'udp port 4791' -w "$file"
	capturing "$1"
	direct=$(counter weir0 direct_packets)
	pingpong rc "$SIZE"
	expect "direct packets" "$(counter weir0 direct_packets)" -eq "$direct"
	eventually is_dumped "$file"
	kill -INT "$(<"/run/$1.daemon")"
	eventually has_exited "$(<"/run/$1.daemon")"
	cp "$file" /run/logs
	undamaged weir0
}

lo_is_down()
{
	ip link set lo down
	defer ip link set lo up
	daemon down dumpcap -qP -B 16 -i any -f 'udp port 4791' -w /run/down.pcap
	defer stop_daemon down
	capturing down
	run_bench write "$SIZE" 1 300 "address=$CLIENT_IP"
	eventually is_dumped /run/down.pcap
}

captured_elsewhere()
{
	daemon elsewhere unshare --net dumpcap -qP -i any -w /run/elsewhere.pcap
	defer stop_daemon elsewhere
	capturing elsewhere
	raises weir0 direct_packets 1 pingpong rc "$SIZE"
}

# fails TEXT COUNTER
fails()
{
	local program=(ibv_rc_pingpong -d weir0 -g "$CLIENT_GID")

	serve_program "tcp_listens $EXCHANGE_PORT" "${program[@]}"
	raises weir0 "$2" 1 not try_server env WEIR_DEBUG=1 "${program[@]}" 127.0.0.1
	says "$CLIENT_OUTPUT" "$1"
}

no_carrier()
{
	ip link set dummy0 carrier off
	defer eventually port_is weir0 ACTIVE
	defer ip link set dummy0 carrier on
	eventually port_is weir0 DOWN
	fails "the port is down" tx_no_carrier
}

qdisc_acts()
{
	tc qdisc add dev lo clsact
	defer tc qdisc del dev lo clsact
	tc filter add dev lo egress u32 match ip protocol 17 0xff action drop
	fails "this host did not send" tx_queue_full
}

with_short_cuts()
{
	local interface

	prepare set_up Y
	for interface in "${INTERFACES[@]}"; do
		check "a capture of $interface" captured "$interface" "$interface"
	done
	check "a capture of all interfaces, while lo is down" lo_is_down
	check "the short cuts come back" raises weir0 direct_packets 1 pingpong rc "$SIZE"
	check "a capture in another namespace leaves them on" captured_elsewhere
	check "a port that is down carries nothing" no_carrier
	finish
}

with_none()
{
	prepare set_up N
	check "same_host=N: a capture of lo" captured plain lo
	check "same_host=N: a port that is down carries nothing" no_carrier
	check "same_host=N: a filter on lo acts" qdisc_acts
	finish
}

# Each is a SEND or an ACK of at most one MTU, and has the right ICRC.
decoded()
{
	local file=$WEIR_LOGS/$1.pcap opcodes

	opcodes=$(tshark -n -r "$file" -Y 'ip.len < 1100' -T fields -e infiniband.bth.opcode \
		2>/dev/null)
	expect "SEND packets" "$(grep -cx '[012]' <<<"$opcodes")" -ge "$PACKETS"
	expect "packets of the right size" "$(grep -cEx '[012]|17' <<<"$opcodes")" \
		-eq "$(python3 "$SELFTESTS/lib/icrc.py" "$file")"
}

if is_guest; then
	(with_short_cuts) || tap_failures=1
	(with_none) && exit "$tap_failures"
	exit 1
fi

WEIR_LOGS=${WEIR_LOGS:-$(work_dir)/logs/loopback}
boot_guest || exit
for name in "${INTERFACES[@]}" plain; do
	check "Wireshark decodes the capture of $name" decoded "$name"
done
finish
