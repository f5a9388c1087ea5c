#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A guest with two PCI functions is suspended in the middle of NVMe traffic.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
export WEIR_BUS=pci
build_provider
build_tool pending -libverbs
in_guest --timeout 900 --sleep

# The host must see that the guest sleeps, and wakes it through the console.
allow_waking()
{
	put /sys/module/printk/parameters/console_suspend N
	put /sys/power/pm_debug_messages 1
	put /proc/sys/kernel/printk 8
	put /sys/class/tty/ttyS0/power/wakeup enabled
}

# suspend_to s2idle|deep. The console has its interrupt only while it is open.
suspend_to()
{
	put /sys/power/mem_sleep "$1"
	on host wake
	put /sys/power/state mem </dev/ttyS0
}

# rehearse LEVEL STATE: go as far as that level of pm_test, and turn back.
rehearse()
{
	put /sys/power/pm_test "$1"
	defer put /sys/power/pm_test none
	put /sys/power/state "$2"
}

# Linux's NVMe target stops listening for good when its device is removed.
restart_target()
{
	nvme_stop
	nvme_serve "$SERVER_IP"
}

# Both functions are back, and the driver has taken neither for dead.
both_work()
{
	eventually port_is weir1 ACTIVE
	restart_target
	function_works
	not kernel_said "the device has failed"
	not kernel_said "no answer to command"
	not kernel_said "restarting the Ethernet queues"
}

# survives CMD...
survives()
{
	dmesg -C
	strictly strike "$@"
	both_work
}

# Older kernels reset every virtio device in a suspend, which 9p does not survive.
needs_lasting_root()
{
	grep -qw virtio_pci_suspend /proc/kallsyms || skip "the guest's root would not come back"
}

survives_s2idle()
{
	needs_lasting_root
	survives suspend_to s2idle
	kernel_said "resume from suspend-to-idle"
}

# QEMU resets every function when it wakes the machine.
survives_s3()
{
	needs_lasting_root
	survives suspend_to deep
	grep -q '"WAKEUP"' /run/logs/qmp
}

needs_hibernation()
{
	[[ -e /dev/snapshot ]] || skip "this kernel cannot hibernate"
}

# It turns back before the devices are frozen, since the 9p root would not come back.
survives_hibernation_start()
{
	needs_hibernation
	survives rehearse freezer disk
}

# Opening /dev/snapshot for writing announces that an image is about to be loaded.
survives_abandoned_restore()
{
	needs_hibernation
	not link_exists weir0 >/dev/snapshot
	both_work
}

keeps_settings()
{
	needs_lasting_root
	rdma dev set weir1 name renamed
	ip link set veth1 down
	strictly rehearse devices mem
	port_is renamed DOWN
	expect "state of veth1" "$(</sys/class/net/veth1/operstate)" = down
	ip link set veth1 up
	rdma dev set renamed name weir1
	both_work
}

# While /dev/snapshot is open, the kernel is about to hibernate but processes still run.
reset_meanwhile()
{
	needs_hibernation
	{
		not link_exists weir0
		put "$(function_dir veth0)/reset" 1
		not link_exists weir0
		ping -c 1 -w 30 "$SERVER_IP" >/dev/null
	} </dev/snapshot
	both_work
}

name_taken_meanwhile()
{
	needs_hibernation
	ip link add spare0 type veth peer name spare1
	defer ip link del spare0
	rdma dev set weir1 name taken
	rdma link add taken type weir netdev spare0 </dev/snapshot
	expect "the function of weir1" "$(realpath /sys/class/infiniband/weir1/device)" = \
		"$(function_dir veth1)"
	both_work
}

# Suspend through the /dev/snapshot on standard input, which calls no notifier again.
suspend_by_ioctl()
{
	python3 -c 'import fcntl
SNAPSHOT_FREEZE, SNAPSHOT_UNFREEZE, SNAPSHOT_S2RAM = 0x3301, 0x3302, 0x330b
fcntl.ioctl(0, SNAPSHOT_FREEZE)
try:
    fcntl.ioctl(0, SNAPSHOT_S2RAM)
except OSError as error:
    print(error.strerror)
fcntl.ioctl(0, SNAPSHOT_UNFREEZE)'
}

probed_meanwhile()
{
	needs_lasting_root
	needs_hibernation
	put /sys/power/pm_test devices
	defer put /sys/power/pm_test none
	{
		rmmod weir_pci
		modprobe weir_pci
		says "$(suspend_by_ioctl)" "Device or resource busy"
	} </dev/snapshot
	kernel_said "the function was added after the sleep began"
	expect "RDMA devices" "$(cd /sys/class/infiniband && echo *)" = "weir0 weir1"
	strictly rehearse devices mem
}

prepare allow_waking
prepare add_wire 1500
prepare serve nvme "$SERVER_IP"
check "suspend to idle" survives_s2idle
check "suspend to RAM" survives_s3
check "a hibernation that turns back" survives_hibernation_start
check "a restore that is abandoned" survives_abandoned_restore
check "a device keeps its name, and an interface stays down" keeps_settings
check "a reset before hibernation leaves the device removed" reset_meanwhile
check "a device whose name has been taken gets another" name_taken_meanwhile
check "a function that is probed too late stops the sleep" probed_meanwhile
finish
