#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Short transfers over each kind of address and packet size.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

# transfer ADDRESS [NVME-CONNECT-OPTION...]
transfer()
{
	attach nvme "$@" --nr-io-queues=1 --queue-size=16
	exchange "$MIB"
}

# path_mtu NETDEV-MTU PATH-MTU. A large read fills its packets, so their number
# tells one path MTU from the next.
path_mtu()
{
	local netdev_mtu=$1 mtu=$2 before packets

	add_wire "$netdev_mtu"
	transfer "$SERVER_IP"
	before=$(counter "$CLIENT_LINK" rx_packets)
	read_and_compare "$MIB" 1M
	packets=$(($(counter "$CLIENT_LINK" rx_packets) - before))
	expect "packets for 1 MiB" "$packets" -ge $((MIB / mtu))
	expect "packets for 1 MiB" "$packets" -lt $((2 * MIB / mtu))
	crossed_wire "$MIB"
}

ipv6()
{
	add_link_pair
	join veth0 "$CLIENT_IP6" veth1 "$SERVER_IP6"
	transfer "$SERVER_IP6"
	crossed_wire "$MIB"
}

link_local()
{
	add_link_pair
	configure veth0 fe80::1/64
	configure veth1 fe80::2/64
	serve nvme fe80::2%veth1
	nvme_connect fe80::2%veth0
	defer nvme_disconnect
	exchange "$MIB"
	crossed_wire "$MIB"
}

# The links are on the veth pair, and only the VLAN above it has addresses.
vlan()
{
	add_link_pair
	ip link add vlan0 link veth0 up type vlan id 77
	ip link add vlan1 link veth1 up type vlan id 77
	join vlan0 "$1" vlan1 "$2"
	transfer "$2"
	crossed_wire "$MIB"
	on_pci || expect "vlan1 rx_bytes" "$(netdev_counter vlan1 rx_bytes)" -ge "$MIB"
}

# A real link splits every burst, and hands over one packet at a time.
without_offloads()
{
	needs_soft
	add_wire 1500
	no_offloads veth0 veth1
	transfer "$SERVER_IP"
	crossed_wire "$MIB"
	expect "veth0 rx_packets" "$(netdev_counter veth0 rx_packets)" -ge 1024
}

same_device()
{
	local sent

	add_link_pair
	configure veth0 "$CLIENT_IP/24"
	# A PCI function has the counts of the earlier cases.
	[[ $PROVIDER != weir ]] || sent=$(counter "$CLIENT_LINK" tx_packets)
	transfer "$CLIENT_IP"
	expect "veth0 tx_bytes" "$(netdev_counter veth0 tx_bytes)" -lt 65536
	[[ $PROVIDER == weir ]] || return 0
	expect loopback_packets "$(counter "$CLIENT_LINK" loopback_packets)" -gt 0
	expect tx_packets "$(counter "$CLIENT_LINK" tx_packets)" -eq "$sent"
}

check "path MTU 256" path_mtu 400 256
if is_long_run; then
	check "path MTU 512" path_mtu 700 512
	check "path MTU 1024" path_mtu 1500 1024
	check "path MTU 2048" path_mtu 2200 2048
	check "IPv6" ipv6
fi
check "path MTU 4096" path_mtu 9000 4096
check "IPv6 link-local" link_local
check "IPv4 on a VLAN" vlan "$CLIENT_IP" "$SERVER_IP"
check "IPv6 on a VLAN" vlan "$CLIENT_IP6" "$SERVER_IP6"
check "offloads off" without_offloads
check "two queue pairs of one device" same_device
finish
