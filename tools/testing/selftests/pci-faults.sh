#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The client's PCI function is reset, unplugged and killed, and the guest
# rebooted, each in the middle of NVMe traffic.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
export WEIR_BUS=pci
build_provider
build_tool pending -libverbs
in_guest --timeout 900

# Holds the counts of cases across the reboot.
REBOOTED=/run/logs/rebooted

reset_function()
{
	put "$(function_dir veth0)/reset" 1
}

# The kernel's half of a hot unplug. See lab/functions.sh for QEMU's.
unplug()
{
	put "$(function_dir veth0)/remove" 1
	not link_exists weir0
	not test -e /sys/class/net/veth0
}

# It is a new interface, with no name or address of ours.
welcome_back()
{
	eventually link_exists weir0
	name_function 0 1500
	ip -batch - <<-EOF
	address add $CLIENT_IP/24 dev veth0
	route add $SERVER_IP dev veth0 src $CLIENT_IP table 77
	EOF
}

when_reset()
{
	strictly strike reset_function
	function_works
}

when_unplugged()
{
	strictly strike unplug
	put /sys/bus/pci/rescan 1
	welcome_back
	function_works
}

# set_command BITS: the low byte of the function's PCI command register.
set_command()
{
	printf '%b' "\x0$1" |
		dd of="$(function_dir veth0)/config" bs=1 seek=4 conv=notrunc status=none
}

when_dma_pauses()
{
	set_command 2
	not ping -c 1 -w 1 "$SERVER_IP" >/dev/null
	set_command 6
	ping -c 1 -w 30 "$SERVER_IP" >/dev/null
	kernel_said "restarting the Ethernet queues"
}

# The function takes its RoCE packets before its interface sees them.
with_a_soft_link()
{
	local reason="weir0 takes the RoCE packets of"

	dmesg -C
	not rdma link add soft0 type weir netdev veth0 2>/dev/null
	kernel_said "$reason veth0"

	ip link add spare0 up type veth peer name spare1
	defer delete_netdev spare0
	ip link set spare1 up
	add_master bridge spare0
	add_link soft0 master0
	ip link set veth0 master master0
	eventually port_is soft0 DOWN
	kernel_said "$reason master0"
	ip link set veth0 nomaster
	eventually port_is soft0 ACTIVE
}

# Nothing tells the guest, which must find out.
when_killed()
{
	dmesg -C
	strictly strike on host kill 0
	kernel_said "no answer to command"
	kernel_said "the device has failed"
	eventually kernel_said "the function does not answer"
	eventually port_is weir0 DOWN
	expect "carrier" "$(</sys/class/net/veth0/carrier)" -eq 0
	not ibv_rc_pingpong -d weir0 2>/dev/null
	dmesg -C
	says "$(ibv_devinfo -d weir0)" PORT_DOWN
	says "$(rdma resource show qp link weir0/1)" "state ERR"
	not kernel_said "speed is unknown"

	unplug
	on host start 0
	on host plug 0
	welcome_back
	function_works
}

# With no shutdown, so the functions are in full flow when the machine resets.
reboot_under_load()
{
	connect_once
	start_load
	echo "$tap_count $tap_failures" >"$REBOOTED"
	on host allow-reboot
	echo b >/proc/sysrq-trigger
}

prepare add_wire 1500
prepare serve nvme "$SERVER_IP"
if [[ ! -e $REBOOTED ]]; then
	check "the function is reset" when_reset
	check "the function is unplugged" when_unplugged
	check "the Ethernet queues recover from a DMA fault" when_dma_pauses
	prepare reboot_under_load
fi

read -r tap_count tap_failures <"$REBOOTED"
prepare rm "$REBOOTED"
prepare on host forbid-reboot
check "the guest reboots" function_works
check "the emulator is killed, and a new one plugged in" when_killed
check "a soft link above it is refused, or goes down, with the reason" with_a_soft_link
finish
