#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Links in other network namespaces, where of the three only NFS can run.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_tool roce_send
in_guest --timeout 600

# In a namespace, nfsd cannot cut version 4's grace period short.
NFS_VERSION=$(short_or_long 3 4.2)

# A client in the namespace "left" and a server in "right".
add_namespaces()
{
	needs_weir
	CLIENT=left SERVER=right
	add_namespace left
	add_namespace right
	ip link add veth0 netns left type veth peer name veth1 netns right
	client configure veth0 "$CLIENT_IP/24" "$CLIENT_IP6/64"
	server configure veth1 "$SERVER_IP/24" "$SERVER_IP6/64"
	add_link weir0 veth0 left
	add_link weir1 veth1 right
}

transfer()
{
	add_namespaces
	attach nfs "$1" "$NFS_VERSION"
	exchange $((2 * MIB))
	expect "weir0 rx_packets" "$(counter weir0 rx_packets)" -ge 2048
	expect "weir1 rx_packets" "$(counter weir1 rx_packets)" -ge 2048
}

port_per_namespace()
{
	add_namespaces
	client roce_port_held
	server roce_port_held
	not roce_port_held
	rdma link del weir0
	client not roce_port_held
	server roce_port_held
}

# The mount keeps the namespace alive, so it dies at the unmount, with its link
# and the connection's last packets still there.
delete_under_mount()
{
	add_namespaces
	serve nfs "$SERVER_IP"
	client nfs_connect "$SERVER_IP" "$NFS_VERSION"
	start_load
	ip netns del left
	keeps_receiving weir0 1000
	stop_load
	nfs_disconnect
	eventually not link_exists weir0
	eventually not link_exists weir1
}

delete_under_flood()
{
	needs_weir
	add_namespace left
	ip link add veth1 up type veth peer name veth0 netns left
	defer delete_netdev veth1
	on left configure veth0 "$CLIENT_IP/24"
	add_link weir0 veth0 left
	daemon flood "$TOOLS/roce_send" --count 100000000 \
		veth1 "$(on left mac_of veth0)" "$SERVER_IP" "$CLIENT_IP"
	keeps_receiving weir0 100
	ip netns del left
	eventually not link_exists weir0
	eventually has_exited "$(</run/flood.daemon)"
}

check "NFS between two namespaces" transfer "$SERVER_IP"
! is_long_run || check "NFS between two namespaces, over IPv6" transfer "$SERVER_IP6"
check "each namespace holds the UDP port while it has a link" port_per_namespace
check "a namespace is deleted under a busy mount" delete_under_mount
check "a namespace is deleted while packets pour in" delete_under_flood
finish
