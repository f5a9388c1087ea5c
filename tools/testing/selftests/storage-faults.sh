#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NFS, iSER and NVMe-oF, all at once, lose no write to a fault and resume after it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/outages.sh
. "$SELFTESTS/lib/outages.sh"
choose_seed 1
in_guest --timeout 1800

# Each needs the one before it to have ended well.
check_faults()
{
	local fault

	for fault; do
		((tap_failures == 0)) || return 0
		check_fault "$fault"
	done
}

# Put back one block of the first run, as a write that was lost would leave it.
stale_block_is_caught()
{
	local output

	dd if=/run/stale of="$EXPORT/nvme" conv=notrunc status=none
	output=$(not run_fio stored --rw=read 2>&1)
	says "$output$(</run/stored.terse)" "verify failed at file $EXPORT/nvme offset 0,"
}

# Linux never ends a connection whose own address has gone, on any RoCE device.
# rdma_lag_get_ah_roce_slave() refuses the GID before a driver is asked, so
# cm_send_dreq_locked() enters time-wait with nothing sent, and cma_ib_handler() drops
# the one event that follows. rpcrdma and ib_iser wait for it for ever, the latter as a
# hung task, and keep their QPs. The links cannot be deleted after that.
lose_client_address()
{
	((tap_failures == 0)) || return 0
	echo 0 >/proc/sys/kernel/hung_task_timeout_secs
	check_faults client_address new_address
	check "the connections of the lost addresses are released" old_connections_are_gone
	tap_deferred=("${tap_deferred[@]:0:${#tap_deferred[@]} - wire_steps}")
}

old_connections_are_gone()
{
	local left

	left=$(rdma resource show cm_id link "$CLIENT_LINK/1" |
		awk -v now="src-addr $(</run/client-address):" '/ CONNECT / && !index($0, now)' |
		grep -oP 'comm \K\S+' | sort -u | xargs) || return 0
	[[ $left == *nvme* ]] || skip "Linux's rdma_cm never tells $left that they have ended"
	fail "still held by $left"
}

echo "# WEIR_SEED=$SEED"
prepare add_faulty_wire
prepare impair
wire_steps=${#tap_deferred[@]}
prepare attach_all
check_faults loss
head -c 4096 "$EXPORT/nvme" >/run/stale
check_faults reordering short_flap long_flap mtu_down
if is_long_run; then
	check_faults mtu_up server_address renumbering restart
	lose_client_address
fi
check "an older version of a block would have been caught" stale_block_is_caught
print_tally
finish
