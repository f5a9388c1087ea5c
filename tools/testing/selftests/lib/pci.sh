# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The device's other home. With WEIR_BUS=pci, two PCI functions and the cable
# between their emulators take the place of the veth pair, under its names.

on_pci()
{
	[[ ${WEIR_BUS:-} == [pP][cC][iI] ]]
}

needs_soft()
{
	! on_pci || skip "this is about weir_soft, and not a PCI function"
}

# In the guest and on the host. pci.sh checks that the guest does as it was asked.
bounced()
{
	local dma=${WEIR_DMA:-}

	[[ ${dma,,} == bounce ]]
}

# Linux's NVMe and iSER targets change their buffers after they have mapped them,
# and its NFS server uses what it has READ before it unmaps it.
needs_direct_dma()
{
	! bounced || skip "Linux's target does not sync its bounce buffers"
}

has_function()
{
	grep -q 1af410f7 /proc/bus/pci/devices
}

# function_dir DEV: that interface's function in sysfs.
function_dir()
{
	realpath -e "/sys/class/net/$1/device"
}

# name_function N MTU: make the function that came as eth* into vethN, and raise it.
name_function()
{
	local dev

	dev=$(grep -l "^02:00:00:00:00:0$(($1 + 1))$" /sys/class/net/eth*/address)
	dev=${dev%/address}
	ip link set "${dev##*/}" name "veth$1" mtu "$2" up
	eventually port_is "weir$1" ACTIVE
}

# add_function_pair MTU
add_function_pair()
{
	tune_namespace
	modprobe weir_pci
	defer unload_functions
	name_function 0 "$1"
	name_function 1 "$1"
}

unload_functions()
{
	[[ ! -e /sys/module/weir_pci ]] || rmmod weir_pci
}

# function_counter DEV NAME
function_counter()
{
	ethtool -S "$1" | value_of "$2:" || fail "$1 has no counter $2"
}

# add_spare_link ADDRESS: rxe0 on the virtio-net of "vm --spare-link".
add_spare_link()
{
	modprobe virtio_net
	configure eth1 "$1/24"
	rdma link add rxe0 type rxe netdev eth1
	eventually port_is rxe0 ACTIVE
}

# The controller goes with its connection.
connect_once()
{
	nvme_connect "$SERVER_IP" --nr-io-queues=2 --queue-size=16 --ctrl-loss-tmo=0
}

# strike CMD...: under load, and with a process that waits for work to complete.
strike()
{
	connect_once
	start_load
	defer stop_load
	serve_program "server_said ready" "$TOOLS/pending" weir0
	"$@"
	# NVMe lets go of its controller only when its queues have drained.
	eventually no_nvme_controllers
	says "$(server_output)" "all flushed"
}

function_works()
{
	eventually link_exists weir0
	eventually port_is weir0 ACTIVE
	ping -c 1 -w 30 "$SERVER_IP" >/dev/null
	connect_once
	defer nvme_disconnect
	exchange "$MIB"
}
