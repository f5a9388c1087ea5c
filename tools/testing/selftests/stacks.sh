#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Links on bonds, on their ports and on those of bridges, and addresses that come back.
# The client's veth0 and spare0 lead to a bridge, which has the server's address.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
in_guest --timeout 900

BOND="bond mode active-backup miimon 50"
is_long_run || PROTOCOLS=(iser)

add_switch()
{
	modprobe bonding max_bonds=0
	add_veth
	ip -batch - <<-EOF
	link add spare0 type veth peer name spare1
	link add switch0 address 02:00:00:00:00:99 up type bridge
	link set veth1 master switch0
	link set spare1 master switch0 up
	EOF
	defer delete_netdev spare0
	defer delete_netdev switch0
	add_link "$SERVER_LINK" switch0
}

all_work()
{
	local protocol

	for protocol in "${PROTOCOLS[@]}"; do
		apart "$protocol" write_and_compare $((MIB / 4)) 256k
	done
}

active_port_is()
{
	[[ $(</sys/class/net/master0/bonding/active_slave) == "$1" ]]
}

fail_over()
{
	eventually active_port_is veth0
	ip link set veth1 down
	defer ip link set veth1 up
	eventually active_port_is spare0
}

# outlives CMD...: the same QPs work afterwards.
outlives()
{
	local before

	before=$(connections)
	all_connected "$before" "${PROTOCOLS[@]}"
	"$@"
	all_work
	expect "connections" "$(connections)" = "$before"
	port_is "$CLIENT_LINK" ACTIVE
}

nothing_is_left()
{
	[[ ! $(rdma resource show qp type RC) && ! $(rdma resource show cm_id) ]]
}

put_address_back()
{
	ip -batch - <<-EOF
	address del $CLIENT_IP/24 dev master0
	address add $CLIENT_IP/24 dev master0
	route add $SERVER_IP dev master0 src $CLIENT_IP table 77
	EOF
}

# with_connections CMD...: they end after CMD, and must leave nothing behind.
with_connections()
{
	defer eventually nothing_is_left
	join master0 "$CLIENT_IP" switch0 "$SERVER_IP"
	attach_all
	"$@"
}

failover_then_address()
{
	outlives fail_over
	outlives put_address_back
}

link_on_a_bond()
{
	add_switch
	add_master "$BOND" veth0 spare0
	add_link "$CLIENT_LINK" master0
	with_connections failover_then_address
}

# As at a boot, the links come before the bond does. The first to have its addresses stays.
links_on_the_ports_of_a_bond()
{
	add_switch
	ip link set spare0 up
	add_link "$CLIENT_LINK" veth0
	add_link second spare0
	add_master "$BOND" veth0 spare0
	with_connections outlives fail_over
}

reconnects()
{
	local before

	before=$(connections)
	fail_over
	all_work
	all_broken "$before"
	eventually only_live_connections
}

# rdma_cm tells consumers of the new MAC address, and they connect again.
bond_that_changes_its_mac()
{
	add_switch
	add_master "$BOND fail_over_mac active" veth0 spare0
	add_link "$CLIENT_LINK" master0
	with_connections reconnects
}

links_on_the_ports_of_a_bridge()
{
	add_switch
	ip link set spare1 nomaster
	ip link set spare0 up
	add_link "$CLIENT_LINK" veth0
	add_link second spare0
	dmesg -C
	add_master bridge veth0 spare0
	strictly with_connections all_work
	kernel_said "below master0 gets none of its GIDs: the link on veth0 has them"

	not has_gid second "$CLIENT_IP"
	rdma link del "$CLIENT_LINK"
	eventually has_gid second "$CLIENT_IP"
}

if on_pci || [[ $PROVIDER != weir ]]; then
	check "stacks of interfaces" skip "this is about weir_soft"
	finish
fi
check "connections outlive a failover, and an address that is put back" link_on_a_bond
check "with a link on each port of a bond, they outlive a failover" links_on_the_ports_of_a_bond
check "with a link on each port of a bridge, one has its addresses" links_on_the_ports_of_a_bridge
! is_long_run || check "after a failover to a new MAC address, they are made again" \
	bond_that_changes_its_mac
finish
