# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Test networks. The client is on veth0 and the server on veth1.

CLIENT_IP=10.77.0.1
SERVER_IP=10.77.0.2
CLIENT_IP6=fd77::1
SERVER_IP6=fd77::2
# On the link between two guests
GUEST_IP=10.77.0.1
PEER_IP=10.77.0.2

# An address is usable at once, with no wait for duplicate detection, and
# packets from the namespace's own addresses are let in from the wire.
tune_namespace()
{
	local conf

	for conf in all default; do
		[[ ! -e /proc/sys/net/ipv6 ]] || echo 0 >"/proc/sys/net/ipv6/conf/$conf/accept_dad"
		echo 0 >"/proc/sys/net/ipv4/conf/$conf/rp_filter"
		echo 1 >"/proc/sys/net/ipv4/conf/$conf/accept_local"
		echo 1 >"/proc/sys/net/ipv4/conf/$conf/arp_ignore"
	done
}

# add_veth [MTU]: a pair that is up, with no addresses.
add_veth()
{
	tune_namespace
	ip -batch - <<-EOF
	link add veth0 mtu ${1:-1500} type veth peer name veth1 mtu ${1:-1500}
	link set veth0 up
	link set veth1 up
	EOF
	defer delete_netdev veth0
}

# set_mtu MTU: of the wire, and of the VLANs on it.
set_mtu()
{
	local dev

	for dev in veth0 veth1 vlan0 vlan1; do
		[[ ! -e /sys/class/net/$dev ]] || echo "link set $dev mtu $1"
	done | ip -batch -
}

# It may be on its way out, with the namespace of its peer.
delete_netdev()
{
	[[ ! -e /sys/class/net/$1 ]] || ip link del "$1" || eventually test ! -e "/sys/class/net/$1"
}

# join DEV ADDRESS DEV ADDRESS: give two ends of a link in this namespace an
# address each. Traffic between local addresses would take the loopback device,
# so rules ahead of the local table send it over the link.
join()
{
	local family=-4 prefix=24

	# Without "nodad" an address is tentative for a moment, and no route can be from it.
	[[ $2 != *:* ]] || family=-6 prefix="64 nodad"
	ip "$family" -batch - <<-EOF
	address add $2/$prefix dev $1
	address add $4/$prefix dev $3
	route add $4 dev $1 src $2 table 77
	route add $2 dev $3 src $4 table 77
	rule add priority 100 table local
	rule add priority 5 iif $1 table local
	rule add priority 6 iif $3 table local
	rule add priority 10 table 77
	rule del priority 0
	EOF
	defer unjoin "$family"
	# A veth pair answers ARP before rdma_cm listens, which then waits for seconds.
	ping -c 1 -w 30 "$4" >/dev/null
}

unjoin()
{
	ip "$1" -batch - <<-EOF
	rule add priority 0 table local
	rule del priority 5
	rule del priority 6
	rule del priority 10
	rule del priority 100
	EOF
}

# configure DEV ADDRESS/PREFIX...
configure()
{
	local dev=$1 address

	shift
	tune_namespace
	echo 0 >"/proc/sys/net/ipv6/conf/$dev/accept_dad"
	{
		echo "link set lo up"
		echo "link set $dev up"
		for address; do
			[[ $address != *:* ]] || address+=" nodad"
			echo "address add $address dev $dev"
		done
	} | ip -batch -
}

# add_master "KIND [OPTION...]" PORT...: a bridge or bond named master0, which is up.
add_master()
{
	local port

	# shellcheck disable=SC2086 # words for ip(8)
	ip link add master0 up type $1
	defer delete_netdev master0
	for port in "${@:2}"; do
		enslave "$port"
	done
}

# A bond takes only a port that is down.
enslave()
{
	ip -batch - <<-EOF
	link set $1 down
	link set $1 master master0
	link set $1 up
	EOF
}

# no_offloads DEV...: like a real link, it splits every burst.
no_offloads()
{
	local dev

	for dev; do
		ethtool -K "$dev" tx off sg off gso off gro off tx-udp-segmentation off >/dev/null
	done
}

add_namespace()
{
	ip netns add "$1"
	defer delete_namespace "$1"
}

delete_namespace()
{
	[[ ! -e /run/netns/$1 ]] || ip netns del "$1"
}

# netdev_counter DEV NAME
netdev_counter()
{
	echo "$(<"/sys/class/net/$1/statistics/$2")"
}

# qdisc_counter DEV NAME [TC-OPTION...]: of the root, such as "packets" or "drops".
qdisc_counter()
{
	tc "${@:3}" -s -j qdisc show dev "$1" root | jq ".[0].$2"
}

# Whether this namespace has a socket on the RoCEv2 port, 4791.
roce_port_held()
{
	grep -Eq '^ *[0-9]+: [0-9A-F]+:12B7 ' /proc/net/udp /proc/net/udp6
}

mac_of()
{
	ip -brief link show "$1" | awk '{ print $3 }'
}
