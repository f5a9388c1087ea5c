#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Links where people put them: on the host alone, on a VLAN, and beside Soft-RoCE.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 900

LINKS=$TOP/tools/links/weir-links

# moves_data ADDRESS [HOST]: to a listener in the same namespace.
moves_data()
{
	on "${2:-here}" run_bench write 65536 4 100 "address=$1"
	on "${2:-here}" run_bench send 64 4 100 "address=$1"
}

# local_in HOST: twice, with one link and the address alone to show for it.
local_in()
{
	local address

	address=$(on "$1" "$LINKS" local)
	says "$address" '^[0-9]+(\.[0-9]+){3}$'
	expect "the second output" "$(on "$1" "$LINKS" local 2>&1)" = "$address"
	expect links "$(on "$1" rdma link show | grep -c 'ACTIVE.* netdev weir-local')" = 1
	moves_data "$address" "$1"
}

no_links()
{
	[[ -z $(rdma link show) ]]
}

# local_links shared|exclusive
local_links()
{
	local name

	needs_weir
	modprobe ib_core
	eventually rdma system set netns "$1"
	defer eventually rdma system set netns shared
	defer eventually no_links
	defer delete_netdev weir-local
	local_in here
	for name in one two; do
		add_namespace "$name"
		local_in "$name"
	done
	[[ $1 == shared ]] || expect "links here" "$(rdma link show | wc -l)" = 1
}

# Each VLAN has a link of its own, which has no address of another interface.
on_vlans()
{
	local n

	needs_weir
	add_veth
	ip address add 10.99.0.1/24 dev veth0
	ip link add vlan8 link veth0 up type vlan id 8
	ip address add 10.88.0.1/24 dev vlan8
	for n in 0 1; do
		ip link add "vlan$n" link "veth$n" up type vlan id 77
		echo "vlan$n weir$n"
	done >/run/links.conf
	"$LINKS" --file /run/links.conf up
	"$LINKS" --file /run/links.conf up
	add_link weir8 vlan8
	join vlan0 "$CLIENT_IP" vlan1 "$SERVER_IP"
	eventually has_gid weir0 "$CLIENT_IP"
	expect parent "$(</sys/class/infiniband/weir8/parent)" = vlan8
	has_gid weir8 10.88.0.1
	not has_gid weir8 "$CLIENT_IP"
	not has_gid weir0 10.88.0.1
	not has_gid weir0 10.99.0.1
	raises weir1 rx_packets 64 moves_data "$SERVER_IP"

	ip link set vlan8 down
	eventually port_is weir8 DOWN
	port_is weir0 ACTIVE
	ip link del vlan8
	eventually not link_exists weir8
	"$LINKS" --file /run/links.conf down
	no_links
}

# Newer kernels give rxe the UDP port with its first link, older ones when it loads.
start_rxe()
{
	ip link add dummy7 up type dummy
	defer delete_netdev dummy7
	defer modprobe -r rdma_rxe
	PROVIDER=rxe add_link rxe7 dummy7
}

# beside_rxe ADDRESS ADDRESS [gro-list]
beside_rxe()
{
	local n

	needs_weir
	start_rxe
	add_link_pair
	join veth0 "$1" veth1 "$2"
	for n in ${3:+0 1}; do
		no_offloads "veth$n"
		ethtool -K "veth$n" gro on rx-gro-list on >/dev/null
		echo 100000 >"/sys/class/net/veth$n/gro_flush_timeout"
	done
	raises weir1 rx_packets 64 moves_data "$2"
	undamaged weir0 weir1
	modprobe -r rdma_rxe
	moves_data "$2"
}

rxe_still_hears()
{
	needs_weir
	add_veth
	defer modprobe -r rdma_rxe
	PROVIDER=rxe add_link rxe1 veth1
	add_link weir0 veth0
	join veth0 "$CLIENT_IP" veth1 "$SERVER_IP"
	raises weir0 rx_packets 8 moves_data "$SERVER_IP"
	has_received rxe1 64
}

check "weir-links local, in three namespaces that share devices" local_links shared
check "weir-links local, in three namespaces that do not" local_links exclusive
check "links on VLANs" on_vlans
check "with rxe loaded, and after it has gone" beside_rxe "$CLIENT_IP" "$SERVER_IP"
check "with rxe loaded, over IPv6 and with GRO's lists" \
	beside_rxe "$CLIENT_IP6" "$SERVER_IP6" gro-list
check "with rxe loaded, over IPv4 and with GRO's lists" \
	beside_rxe "$CLIENT_IP" "$SERVER_IP" gro-list
check "weir and rxe in one namespace talk to each other" rxe_still_hears
finish
