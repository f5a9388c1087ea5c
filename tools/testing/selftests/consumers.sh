#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# SRP, RDS, and a target that registers its memory. They share a guest, since
# each takes less time than a boot.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_tool rds_pair
in_guest --timeout 900

BLOCKS=4

# unload MODULE, and all that depends on it.
unload()
{
	local holder

	for holder in "/sys/module/$1/holders"/*; do
		[[ ! -e $holder ]] || unload "${holder##*/}"
	done
	rmmod "$1"
}

# A target then registers the memory of each READ, and invalidates it itself.
forced_registration()
{
	modprobe ib_core force_mr=1
	defer unload ib_core
	add_wire 1500
	attach nvme "$SERVER_IP"
	raises "$SERVER_LINK" fast_registrations "$BLOCKS" \
		raises "$SERVER_LINK" local_invalidations $((BLOCKS - 1)) \
		exchange $((BLOCKS * MIB))
	mixed_io --size=2M
}

srp()
{
	local before

	add_wire 1500
	# A PCI function has the counts of the earlier cases.
	before=$(counter "$SERVER_LINK" fast_registrations)
	attach srp "$SERVER_IP"
	raises "$CLIENT_LINK" fast_registrations $((2 * BLOCKS)) \
		raises "$CLIENT_LINK" local_invalidations $((2 * BLOCKS)) \
		exchange $((BLOCKS * MIB))
	crossed_wire $((BLOCKS * MIB))
	mixed_io --size=2M
	expect "the target's registrations" "$(counter "$SERVER_LINK" fast_registrations)" \
		-eq "$before"
	undamaged "$CLIENT_LINK" "$SERVER_LINK"
}

rds()
{
	"$TOOLS/rds_pair" "$CLIENT_IP" "$SERVER_IP" "$@"
}

# The sizes are spread evenly up to 64 KiB.
rds_messages()
{
	raises "$CLIENT_LINK" rx_bytes "$MIB" raises "$SERVER_LINK" rx_bytes "$MIB" \
		rds messages 64
}

# The sizes are spread evenly up to 512 KiB. Each region is read and written.
rds_rdma()
{
	raises "$CLIENT_LINK" fast_registrations 16 \
		raises "$CLIENT_LINK" local_invalidations 16 \
		raises "$CLIENT_LINK" rx_bytes $((3 * MIB)) \
		raises "$SERVER_LINK" rx_bytes $((3 * MIB)) rds rdma 16
}

# RDS gives its regions the atomic right only on a device with on-demand paging.
rds_atomic()
{
	raises "$CLIENT_LINK" error_naks_sent 1 rds refused-atomic 1
	expect "atomics executed" "$(counter "$CLIENT_LINK" atomics)" -eq 0
}

# RDS takes rds_trans_sem and rdma_cm's handler_mutex in both orders, whatever the
# provider, and lockdep would report that.
load_rds()
{
	if [[ $(guest_kernel) == debug ]]; then
		put /proc/sys/kernel/prove_locking 0
		defer put /proc/sys/kernel/prove_locking 1
	fi
	modprobe rds_rdma
	defer rmmod rds_rdma
}

check "NVMe: a target under ib_core.force_mr=1" forced_registration
check "SRP: large, small and mixed blocks" srp
# The links must go first: Linux 7.3 leaks RDS's connections if it is unloaded with them up.
prepare load_rds
prepare add_wire 1500
check "RDS: messages" rds_messages
check "RDS: READs and WRITEs" rds_rdma
check "RDS: a masked atomic is refused by a region without the right" rds_atomic
check "no packet was damaged" undamaged "$CLIENT_LINK" "$SERVER_LINK"
finish
