#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Two PCI functions on a tap device each. The host's kernel routes between them,
# in a network namespace of this test's own.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
export WEIR_BUS=pci

# add_tap N ADDRESS: the router answers for the other end.
add_tap()
{
	ip -batch - <<-EOF
	tuntap add tap$1 mode tap
	link set tap$1 up
	route add $2 dev tap$1
	EOF
	echo 1 >"/proc/sys/net/ipv4/conf/tap$1/proxy_arp"
	echo 0 >"/proc/sys/net/ipv4/neigh/tap$1/proxy_delay"
}

route()
{
	# With no address of its own, Linux takes every other for a broadcast.
	ip link set lo up
	echo 1 >/proc/sys/net/ipv4/ip_forward
	add_tap 0 "$CLIENT_IP"
	add_tap 1 "$SERVER_IP"
}

routed_nvme()
{
	attach nvme "$SERVER_IP"
	exchange $((8 * MIB))
	crossed_wire $((8 * MIB))
	says "$(ping -c 1 -w 30 "$SERVER_IP")" ttl=63
	undamaged weir0 weir1
}

if is_guest; then
	prepare add_wire 1500
	check "NVMe through two taps and a router" routed_nvme
elif [[ ${1:-} == --unshared ]]; then
	prepare route
	in_guest --taps tap0,tap1
elif [[ -w /dev/net/tun ]] && unshare --net true 2>/dev/null; then
	exec unshare --net "$0" --unshared
else
	check "NVMe through two taps" skip "this user can make no tap device on the host"
fi
finish
