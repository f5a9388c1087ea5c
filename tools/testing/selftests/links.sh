#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Adding and deleting links, and their state.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

loaded()
{
	[[ -d /sys/module/$1 ]]
}

autoload()
{
	needs_weir
	not loaded weir_soft
	not loaded weir_ib
	add_veth
	add_link weir0 veth0
	loaded weir_soft
	loaded weir_ib
	rdma link show weir0/1 | grep -q 'netdev veth0'
}

port_state()
{
	add_link_pair
	ip link set veth0 down
	eventually port_is "$CLIENT_LINK" DOWN
	# The other end is still up, but has no carrier.
	eventually port_is "$SERVER_LINK" DOWN
	ip link set veth0 up
	eventually port_is "$CLIENT_LINK" ACTIVE
	eventually port_is "$SERVER_LINK" ACTIVE
}

added_while_down()
{
	add_veth
	ip link set veth0 down
	rdma link add "$CLIENT_LINK" type "$PROVIDER" netdev veth0
	defer delete_link "$CLIENT_LINK"
	port_is "$CLIENT_LINK" DOWN
	ip link set veth0 up
	eventually port_is "$CLIENT_LINK" ACTIVE
}

gids()
{
	add_link_pair
	not has_gid "$CLIENT_LINK" "$CLIENT_IP"
	ip address add "$CLIENT_IP/24" dev veth0
	eventually has_gid "$CLIENT_LINK" "$CLIENT_IP"
	ip address del "$CLIENT_IP/24" dev veth0
	eventually not has_gid "$CLIENT_LINK" "$CLIENT_IP"
}

port_shared()
{
	needs_weir
	not roce_port_held
	add_link_pair
	grep -q ':12B7 ' /proc/net/udp
	grep -q ':12B7 ' /proc/net/udp6
	rdma link del weir0
	roce_port_held
	rdma link del weir1
	not roce_port_held
}

interrupt_lines()
{
	awk '/weir/ { n++ } END { print n + 0 }' /proc/interrupts
}

# async_interrupts CPU: how many the one link's command vector has had there.
async_interrupts()
{
	awk -v cpu="$1" '/weir-async/ { print $(cpu + 2) }' /proc/interrupts
}

affinity()
{
	local irq cpu before

	needs_weir
	add_veth
	add_link weir0 veth0
	expect "lines" "$(interrupt_lines)" = $(($(nproc) + 1))
	irq=$(awk '/weir-async/ { print $1 + 0 }' /proc/interrupts)
	for cpu in 1 0; do
		echo "$cpu" >"/proc/irq/$irq/smp_affinity_list"
		before=$(async_interrupts "$cpu")
		counters weir0 >/dev/null
		expect "interrupts on CPU $cpu" "$(async_interrupts "$cpu")" -gt "$before"
	done
}

moved_away()
{
	needs_weir
	add_veth
	add_namespace other
	add_link weir0 veth1
	ip link set veth1 netns other
	eventually not link_exists weir0
	not roce_port_held
	on other not roce_port_held
}

# refused LINK NETDEV REASON: adding it fails, changes nothing, and logs a line
# that matches the regular expression REASON.
refused()
{
	local links lines

	links=$(rdma link show)
	lines=$(interrupt_lines)
	dmesg --clear
	not rdma link add "$1" type weir netdev "$2"
	dmesg --notime | grep weir | grep -Ei "$3" ||
		fail "no line of the log matches '$3': $(dmesg)"
	expect "links" "$(rdma link show)" = "$links"
	expect "interrupt lines" "$(interrupt_lines)" = "$lines"
}

rxe_has_interface()
{
	needs_weir
	add_veth
	defer rmmod rdma_rxe
	PROVIDER=rxe add_link rxe0 veth1
	refused weir1 veth1 'rxe0 would hear nothing'
	add_link weir0 veth0
	rdma link del rxe0
	PROVIDER=rxe add_link rxe0 veth0
	eventually kernel_said 'rxe0 would hear nothing beside a weir link on veth0'
	port_is weir0 ACTIVE
}

netdev_taken()
{
	needs_weir
	add_veth
	add_link weir0 veth0
	refused weir1 veth0 already
}

not_ethernet()
{
	needs_weir
	ip tuntap add tun0 mode tun
	defer delete_netdev tun0
	refused weir0 tun0 'ethernet.*VXLAN'
	refused weir0 lo 'ethernet.*weir-links local'
	not roce_port_held
}

name_taken()
{
	needs_weir
	add_veth
	add_link weir0 veth0
	refused weir0 veth1 name
}

stacked()
{
	needs_weir
	add_veth
	ip link add link veth0 name vlan7 type vlan id 7
	ip link add link veth0 name child0 type macvlan
	add_link weir0 veth0
	refused weir1 vlan7 stacked
	refused weir1 child0 stacked
}

# A dummy interface has no speed to tell, and nor has one that is stacked on it.
no_speed()
{
	needs_weir
	ip link add dummy7 up type dummy
	defer delete_netdev dummy7
	ip link add child7 link dummy7 up type macvlan
	add_link weir0 child7
	rdma link del weir0
	add_link weir0 dummy7
	prints " Gb/sec" cat /sys/class/infiniband/weir0/ports/1/rate
	not kernel_said "speed is unknown"
}

prepare modprobe -a ib_core tun 8021q macvlan
check "rdma link add loads the modules" autoload
check "the port follows its interface" port_state
check "a link added to an interface that is down comes up with it" added_while_down
check "GIDs follow the interface's addresses" gids
check "the UDP port is held from the first link to the last" port_shared
check "an interrupt line follows its affinity" affinity
check "a link goes when its interface changes namespace" moved_away
check "an interface with no speed leaves the log alone" no_speed
check "refused: rxe has a link on the interface" rxe_has_interface
check "refused: the interface has a link" netdev_taken
check "refused: the interface is not Ethernet" not_ethernet
check "refused: an interface that is stacked on a link" stacked
check "refused: the name is taken" name_taken
finish
