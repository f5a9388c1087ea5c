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

# rxe cannot pass this, since ib_core sends no disconnection from a deleted GID.
lose_client_address()
{
	[[ $PROVIDER == weir ]] || return 0
	check_faults client_address new_address
	check "the connections of the lost addresses are released" eventually only_live_connections
}

echo "# WEIR_SEED=$SEED"
prepare add_faulty_wire
prepare impair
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
