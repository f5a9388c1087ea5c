#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Deleting and unloading leave nothing behind.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --track-slab --timeout 600

# under_load CMD...: CMD takes a link away in the middle of NVMe traffic.
under_load()
{
	add_wire 1500
	attach nvme "$SERVER_IP"
	start_load
	defer stop_load
	"$@"
}

delete_client_link()
{
	rdma link del "$CLIENT_LINK"
	eventually no_nvme_controllers
}

# The client is left with a peer that never answers, and waits out its requests.
delete_server_link()
{
	put /sys/block/nvme*c*n1/queue/io_timeout 5000
	rdma link del "$SERVER_LINK"
	eventually grep -qvx live /sys/class/nvme/nvme0/state
}

delete_interface()
{
	local start=$SECONDS

	ip link del veth0
	eventually not link_exists "$CLIENT_LINK"
	eventually not link_exists "$SERVER_LINK"
	eventually no_nvme_controllers
	# The least time-out of NVMe's is 30.
	echo "the links were gone within $((SECONDS - start + 1)) s"
	expect "seconds" $((SECONDS - start)) -lt $((10 * SLOWER))
}

# rxe holds the interface until NVMe times out, and the kernel complains of that.
interface_under_load()
{
	needs_weir
	under_load delete_interface
}

unload_under_load()
{
	needs_weir
	under_load unload_provider
	eventually no_nvme_controllers
	not link_exists "$CLIENT_LINK"
}

nothing_without_links()
{
	needs_weir
	add_link_pair
	grep -q weir /proc/interrupts
	rdma link del weir0
	rdma link del weir1
	expect "resources" "$(rdma resource show)" = ""
	links_left_nothing
}

# slub_debug lists each live object's caller, which has no name any more if its
# module has gone.
orphaned_objects()
{
	grep -E '^ *[0-9]+ 0x[0-9a-f]+ ' /sys/kernel/debug/slab/kmalloc-*/alloc_traces
}

unload()
{
	local orphans

	unload_provider
	not roce_port_held
	not grep "$PROVIDER" /proc/slabinfo /proc/interrupts /proc/vmallocinfo
	can_count_slab || return 0
	grep -q . /sys/kernel/debug/slab/kmalloc-64/alloc_traces
	# It holds an object from its init code, which has no name either.
	[[ ! -d /sys/module/nvme_fabrics ]] || rmmod nvme_rdma nvme_fabrics
	# What is freed after a grace period needs a moment.
	for _ in 1 2 3 4 5; do
		orphans=$(orphaned_objects) || return 0
		sleep 3
	done
	fail "still allocated: $orphans"
}

reload()
{
	add_wire 1500
	attach nvme "$SERVER_IP"
	exchange "$MIB"
}

# orders.sh takes all of these steps too, on a faster kernel and without NVMe.
if is_long_run; then
	check "the client's link is deleted under load" under_load delete_client_link
	check "the server's link is deleted under load" under_load delete_server_link
	check "the modules are unloaded under load" unload_under_load
	check "the last link takes its interrupts and port with it" nothing_without_links
fi
check "the interface is deleted under load" interface_under_load
check "rmmod leaves no memory" unload
! is_long_run || check "the modules load and work again" reload
finish
