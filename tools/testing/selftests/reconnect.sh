#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Connecting, moving data and disconnecting, over and over, leaves nothing behind.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
# shellcheck source=tools/testing/selftests/lib/census.sh
. "$SELFTESTS/lib/census.sh"

ROUNDS=${WEIR_RECONNECTS:-$(short_or_long 6 1000)}
[[ $ROUNDS =~ ^([3-9]|[1-9][0-9]+)$ ]] ||
	die "WEIR_RECONNECTS must be a number from 3 up, not '$ROUNDS'"
in_guest --track-slab --timeout $((600 + 6 * ROUNDS))

# Too large to travel inside a command
BLOCK=8192

# holds FILE TEXT
holds()
{
	local text

	read -rN "$BLOCK" text <"$1" && [[ $text == "$2" ]]
}

# swap_blocks FILE: read this round's block from the server, and write another to it.
# A new disk or mount has nothing older in its cache. These rounds keep to the shell's
# builtins where they can, since a process costs much under emulation.
swap_blocks()
{
	holds "$1" "$block" || fail "round $round read the wrong data"
	echo -n "${block/server/client}" 1<>"$1"
	every 0.05 holds "$BACKING" "${block/server/client}"
}

# find_disk PATTERN: sets "disk" once it can be opened.
find_disk()
{
	# shellcheck disable=SC2086 # it is a pattern
	set -- $1
	disk=/dev/${1##*/}
	[[ -b $disk ]] && : <"$disk"
} 2>/dev/null

nvme_round()
{
	local disk target=transport=rdma,traddr=$SERVER_IP,trsvcid=4420,nqn=$NVME_NQN

	put /dev/nvme-fabrics "$target,nr_io_queues=1,queue_size=16"
	every 0.05 find_disk "$NVME_DISK"
	swap_blocks "$disk"
	put /sys/class/nvme/nvme*/delete_controller 1
}

iser_round()
{
	local disk

	iser_login
	every 0.05 find_disk "$ISER_DISK"
	swap_blocks "$disk"
	iser_logout
}

nfs_round()
{
	mount --internal-only -t nfs -o "vers=4.2,proto=rdma,port=20049,addr=$SERVER_IP" \
		"$SERVER_IP:/" "$NFS_MOUNT"
	swap_blocks "$NFS_MOUNT/${BACKING##*/}"
	umount --internal-only "$NFS_MOUNT"
}

# The connection requests that the server's QP1 has received
requests()
{
	echo "$(<"/sys/class/infiniband/$SERVER_LINK/ports/1/cm_rx_msgs/req")"
}

# reconnect PROTOCOL ROUNDS
reconnect()
{
	local round block before start=$SECONDS

	before=$(requests)
	for ((round = 0; round < $2; round++)); do
		printf -v block "%$((BLOCK / 2))s" "from the server in round $round" "$EPOCHREALTIME"
		echo -n "$block" 1<>"$EXPORT/$1"
		apart "$1" "$1_round"
	done
	echo "$(($(requests) - before)) connection requests in $((SECONDS - start)) s"
	expect "connection requests" $(($(requests) - before)) -ge "$2"
}

# ib_core adds a CQ for each CPU to a link's pool when that is full, as it may be while
# one connection overlaps the next.
pool_is_small()
{
	expect "CQs" "$(rdma resource show cq | wc -l)" -le $((2 * (1 + 3 * $(nproc))))
}

start_all()
{
	local protocol

	for protocol in "${PROTOCOLS[@]}"; do
		serve_apart "$protocol" "$SERVER_IP"
	done
	modprobe -a nvme_rdma nfsv4
	mkdir -p "$NFS_MOUNT"
	iser_start_initiator "$SERVER_IP" node.session.cmds_max=16
	defer iser_stop_initiator
}

# NVMe's are the cheapest, and get eight rounds in ten.
others=$(((ROUNDS + 9) / 10))
prepare add_wire 1500
prepare start_all
prepare take_census
check "$others NFS mounts" reconnect nfs "$others"
check "$others iSER logins" reconnect iser "$others"
check "$((ROUNDS - 2 * others)) NVMe connections" reconnect nvme $((ROUNDS - 2 * others))
check_census
check "the pool of CQs has not grown with the rounds" pool_is_small
finish
