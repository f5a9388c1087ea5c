# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# RDMA links and their counters. WEIR_PROVIDER=rxe runs a test on the kernel's
# Soft-RoCE instead, which tells a fault in the test from a fault in weir.

# use_provider TYPE: names the links CLIENT_LINK and SERVER_LINK.
use_provider()
{
	PROVIDER=$1
	CLIENT_LINK=${1}0
	SERVER_LINK=${1}1
}

use_provider "${WEIR_PROVIDER:-weir}"

# What a second guest has, in the tests that are about working with another kind.
# shellcheck disable=SC2034
PEER=${WEIR_PEER:-rxe}
PEER=${PEER,,}

needs_weir()
{
	[[ $PROVIDER == weir ]] || skip "only weir has this, not $PROVIDER"
}

unload_provider()
{
	case $PROVIDER in
	weir) rmmod "$(on_pci && echo weir_pci || echo weir_soft)" weir_ib ;;
	rxe) rmmod rdma_rxe ;;
	siw) rmmod siw ;;
	esac
}

link_exists()
{
	[[ -e /sys/class/infiniband/$1 ]]
}

# port_is LINK STATE
port_is()
{
	[[ $(<"/sys/class/infiniband/$1/ports/1/state") == *": $2" ]]
}

# gid_of IPV4, as sysfs shows it.
gid_of()
{
	# shellcheck disable=SC2086 # split at the dots
	printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x' ${1//./ }
}

# has_gid LINK IPV4
has_gid()
{
	grep -qsx "$(gid_of "$2")" "/sys/class/infiniband/$1/ports/1/gids"/{0..7}
}

# add_link LINK NETDEV [HOST]
add_link()
{
	on "${3:-here}" rdma link add "$1" type "$PROVIDER" netdev "$2"
	defer delete_link "$1"
	eventually port_is "$1" ACTIVE
}

delete_link()
{
	! link_exists "$1" || rdma link del "$1"
}

# The last link has taken the UDP port and the interrupt lines with it.
links_left_nothing()
{
	not roce_port_held
	not grep weir /proc/interrupts
}

# remove_device LINK, from either home.
remove_device()
{
	local function

	if on_pci; then
		function=$(realpath -e "/sys/class/infiniband/$1/device")
		put "$function/driver/unbind" "${function##*/}"
	else
		rdma link del "$1"
	fi
}

# add_link_pair [MTU]: a link on each end of a veth pair with no addresses.
add_link_pair()
{
	if on_pci; then
		add_function_pair "${1:-1500}"
		return
	fi
	add_veth "${1:-1500}"
	add_link "$CLIENT_LINK" veth0
	add_link "$SERVER_LINK" veth1
}

# add_wire MTU: the usual network, with CLIENT_IP and SERVER_IP.
add_wire()
{
	add_link_pair "$1"
	join veth0 "$CLIENT_IP" veth1 "$SERVER_IP"
}

# add_lossy_wire NETEM-OPTION...: both ways. netem would take a burst for one packet,
# so the addresses are on VLANs that split each before it gets there.
add_lossy_wire()
{
	local n

	add_link_pair
	for n in 0 1; do
		ip link add "vlan$n" link "veth$n" up type vlan id 77
	done
	no_offloads vlan0 vlan1
	join vlan0 "$CLIENT_IP" vlan1 "$SERVER_IP"
	for n in 0 1; do
		tc qdisc add dev "veth$n" root netem limit 10000 "$@"
	done
}

# add_guest_link TYPE IPV4 IPV6: a link on the interface to the other guest. A PCI
# function has its own.
add_guest_link()
{
	modprobe "$(has_function && echo weir_pci || echo virtio_net)"
	configure eth0 "$2/24" "$3/64"
	has_function || rdma link add "${1}0" type "$1" netdev eth0
	eventually port_is "${1}0" ACTIVE
}

# add_tunnel ADDRESS REMOTE: the link of eth0 goes, and one on a VXLAN takes its place.
add_tunnel()
{
	rdma link del weir0
	ip link add vxlan0 type vxlan id 77 dstport 4789 remote "$2" dev eth0
	configure vxlan0 "$1/24"
	rdma link add weir0 type weir netdev vxlan0
	eventually port_is weir0 ACTIVE
}

# join_guests TYPE: CLIENT_LINK here, and a link of that type in the peer.
join_guests()
{
	add_guest_link "$PROVIDER" "$GUEST_IP" fd77::1
	on_pci || defer delete_link "$CLIENT_LINK"
	on peer add_guest_link "${1/pci/weir}" "$PEER_IP" fd77::2
}

# counters LINK: lines of "name value", by weir's names.
counters()
{
	# ib_core answers from a cache that is this old at most.
	sleep 0.02
	rdma statistic show link "$1/1" | awk '{
		alias["sent_pkts"] = "tx_packets"
		alias["rcvd_pkts"] = "rx_packets"
		for (i = $1 == "link" ? 3 : 1; i < NF; i += 2)
			print ($i in alias ? alias[$i] : $i), $(i + 1)
	}'
}

# counter LINK NAME
counter()
{
	counters "$1" | value_of "$2" || fail "$1 has no counter $2"
}

# has_counted LINK NAME AMOUNT
has_counted()
{
	(($(counter "$1" "$2") >= $3))
}

has_received()
{
	has_counted "$1" rx_packets "$2"
}

# keeps_receiving LINK PACKETS: wait for so many more.
keeps_receiving()
{
	eventually has_received "$1" $(($(counter "$1" rx_packets) + $2))
}

# raises LINK NAME AMOUNT CMD...: CMD adds at least AMOUNT to a counter of weir's.
raises()
{
	local before after

	needs_weir
	before=$(counter "$1" "$2")
	"${@:4}"
	after=$(counter "$1" "$2")
	echo "$1 $2: $((after - before))"
	expect "$1 $2" $((after - before)) -ge "$3"
}

# interrupts LINK: those taken so far on its lines, or with "weir" on all of weir's.
interrupts()
{
	awk -v link="$1" 'NR == 1 { cpus = NF }
		$NF ~ link { found = 1; for (i = 2; i <= cpus + 1; i++) sum += $i }
		END { print sum + 0; exit !found }' /proc/interrupts
}

# crossed_wire BYTES: at least so much went each way over the veth pair, and
# through both links' packet paths, at no more than 4 KiB a packet.
crossed_wire()
{
	local dev link name value

	for dev in veth0 veth1; do
		if on_pci; then
			expect "$dev frames" "$(function_counter "$dev" link_rx_frames)" -ge $(($1 / 4096))
		else
			expect "$dev rx_bytes" "$(netdev_counter "$dev" rx_bytes)" -ge "$1"
		fi
	done
	# It has no counters, and no other way.
	[[ $PROVIDER != siw ]] || return 0
	for link in "$CLIENT_LINK" "$SERVER_LINK"; do
		for name in tx_packets rx_packets; do
			value=$(counter "$link" "$name")
			expect "$link $name" "$value" -ge $(($1 / 4096))
		done
	done
}

# undamaged LINK...: no packet arrived that its sender had built wrongly.
undamaged()
{
	local link damaged

	needs_weir
	for link; do
		damaged=$(counters "$link" | grep -E '^rx_(truncated|bad_(icrc|header|pkey|opcode)) ')
		expect "damaged packets on $link" "$(awk '$2' <<<"$damaged")" = ""
	done
}

# run_bench TEST SIZE DEPTH [MSECS [PARAMETER...]]: traffic to SERVER_IP, whose data is checked.
run_bench()
{
	modprobe rdma_bench "test=$1" "size=$2" "depth=$3" "address=$SERVER_IP" \
		"msecs=$((${4:-300} * SLOWER))" "${@:5}"
	rmmod rdma_bench
}

# It needs "build_provider".
weir_fault()
{
	"$WEIR_PREFIX/bin/weir-fault" "$@"
}

# add_fault LINK FAULT...: until the case ends.
add_fault()
{
	weir_fault "$1" add "${@:2}"
	defer weir_fault "$1" clear
}

# has_hit LINK: the latest of its faults has.
has_hit()
{
	[[ $(weir_fault "$1" list | tail -n 1) == *"# hits "[1-9]* ]]
}
