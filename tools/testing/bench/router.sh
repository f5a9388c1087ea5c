# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A path through a router. The client is on veth0 and the server on veth1, as on a wire. The
# router is a namespace, and leads to them by to0 and to1.

ROUTED_NET=10.77.1

router()
{
	ip netns exec router "$@"
}

# add_router [COUNT]: the server gets so many addresses, from SERVER_IP on. As on a real link,
# each packet meets its own fate.
add_router()
{
	local n

	SERVER_IP=$ROUTED_NET.2
	tune_namespace
	add_namespace router
	for n in 0 1; do
		# rdma_cm confuses the neighbours of two namespaces if their indices are equal.
		ip link add "veth$n" up type veth peer name "to$n" index $((7700 + n)) netns router
		defer delete_netdev "veth$n"
		router ip address add "10.77.$n.254/24" dev "to$n"
		router ip link set "to$n" up
	done
	no_offloads veth0 veth1
	router sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'

	ip address add "$CLIENT_IP/24" dev veth0
	for ((n = 2; n < 2 + ${1:-1}; n++)); do
		ip address add "$ROUTED_NET.$n/24" dev veth1
		ip route add "$ROUTED_NET.$n" via 10.77.0.254 src "$CLIENT_IP" table 77
	done
	ip -batch - <<-EOF
	route add $CLIENT_IP via $ROUTED_NET.254 src $SERVER_IP table 77
	rule add priority 100 table local
	rule add priority 5 iif veth0 table local
	rule add priority 6 iif veth1 table local
	rule add priority 10 table 77
	rule del priority 0
	EOF
	defer unjoin -4
	ping -c 1 -w 30 "$SERVER_IP" >/dev/null
}

# shape to0|to1 NETEM-OPTION...: its counters begin anew.
shape()
{
	router tc qdisc del dev "$1" root 2>/dev/null || true
	router tc qdisc add dev "$1" root netem "${@:2}"
}

# router_counter to0|to1 NAME
router_counter()
{
	qdisc_counter "$1" "$2" -n router
}
