#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The faults of storage-faults.sh, drawn at random for half an hour, leave nothing behind.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/outages.sh
. "$SELFTESTS/lib/outages.sh"
# shellcheck source=tools/testing/selftests/lib/census.sh
. "$SELFTESTS/lib/census.sh"

MINUTES=${WEIR_SOAK_MINUTES:-30}
[[ $MINUTES =~ ^[1-9][0-9]*$ ]] || die "WEIR_SOAK_MINUTES must be a number, not '$MINUTES'"
choose_seed $((SRANDOM % 1000000))
in_guest --track-slab --timeout $((60 * MINUTES + 1200))

# Sets "fault" to the one after it. An MTU that has fallen rises next.
draw_fault()
{
	local faults=("${MILD_FAULTS[@]/mtu_up/loss}" "${SEVERE_FAULTS[@]}")

	if [[ $fault == mtu_down ]]; then
		fault=mtu_up
	else
		fault=${faults[RANDOM % ${#faults[@]}]}
	fi
}

# What stays once it is there: the modules' own memory, and LIO's directory for iSCSI,
# which holds references.
load_consumers()
{
	modprobe -a rpcrdma ib_iser ib_isert nvme_rdma nvmet_rdma
	mount_configfs
	mkdir "$LIO/iscsi"
}

echo "# WEIR_SEED=$SEED"
prepare add_faulty_wire
prepare impair
prepare load_consumers
prepare take_census
wire=("${tap_deferred[@]}")
tap_deferred=()
prepare attach_all

RANDOM=$SEED fault='' start=$SECONDS
while ((SECONDS - start < 60 * MINUTES && tap_failures == 0)); do
	draw_fault
	check_fault "$fault"
	# Emulated, this keeps the guest near half a CPU.
	nap 4
done
tally seconds $((SECONDS - start))

# Linux's NFS server keeps a connection whose client vanished for up to 12 minutes,
# so the servers stop too.
check "the clients disconnect and the servers stop" tap_unwind_all "${tap_deferred[@]}"
tap_deferred=("${wire[@]}")
# A case that failed has not said what it wrote.
((tap_failures)) || check "the last writes are still in the servers' files" verify_stored
check "no packet was damaged" undamaged "$CLIENT_LINK" "$SERVER_LINK"
check_census
print_tally
finish
