#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Hosts that are set up in less usual ways: no IPv6, VRFs, and a CPU that goes offline.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
build_tool group_send -libverbs
in_guest --append ipv6.disable=1

without_ipv6()
{
	add_link_pair
	load_user_access
	raises weir0 tx_no_route 1 "$TOOLS/group_send" weir0
}

# Each end is in a VRF of its own. The programs meet on the loopback device.
in_vrfs()
{
	local n

	modprobe -q vrf || skip "this kernel has no VRFs"
	add_link_pair
	for n in 0 1; do
		ip link add "vrf$n" up type vrf table $((10 + n))
		defer ip link del "vrf$n"
		ip link set "veth$n" master "vrf$n"
		ip address add "10.77.0.$((n + 1))/24" dev "veth$n"
	done
	use_ends here "$CLIENT_IP" here "$SERVER_IP"
	SERVER_IP=127.0.0.1 carries $((16 * ROUNDS)) pingpong rc 8192
}

# Nothing pauses a UC stream, whose task always has more to do.
cpu_goes_offline()
{
	local program=(ib_write_bw -F -c UC -s $((8 * MIB)) -n 100000)

	[[ $(guest_kernel) != debug ]] ||
		skip "with every checker, the stream leaves the last CPU no time for the test"
	add_wire 1500
	use_ends here "$CLIENT_IP" here "$SERVER_IP"
	daemon sink "${program[@]}" -d weir1 -x "$SERVER_GID"
	eventually tcp_listens "$EXCHANGE_PORT"
	daemon stream taskset -c 1 "${program[@]}" -d weir0 -x "$CLIENT_GID" "$SERVER_IP"
	defer stop_daemon stream
	defer stop_daemon sink
	keeps_receiving weir1 1000
	put /sys/devices/system/cpu/cpu1/online 0
	defer put /sys/devices/system/cpu/cpu1/online 1
	keeps_receiving weir1 1000
}

check "without IPv6, a datagram to an IPv6 group is counted as lost" without_ipv6
check "links on interfaces in VRFs" in_vrfs
check "a stream goes on when its CPU goes offline" cpu_goes_offline
finish
