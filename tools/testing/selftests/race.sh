#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# No access outlives an invalidation. tools/testing/modules/race runs the
# rounds, and this judges its counts.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"

# With slub_debug, a round spends most of its time in the allocator.
if is_long_run; then
	ROUNDS=100000
	in_guest --no-debug --timeout 7200
else
	ROUNDS=2000
	in_guest --no-debug --timeout 900
fi
STRETCH=1
# There a packet takes milliseconds, and a key must outlive several for a READ to get through.
[[ $(guest_kernel) != debug ]] || ROUNDS=400 STRETCH=250

# Only requests are duplicated, so a response that comes twice is a replay.
impair_wire()
{
	tc qdisc add dev veth0 root netem loss 1% duplicate 10%
	tc qdisc add dev veth1 root netem loss 1%
}

result()
{
	awk -v name="$1" '$1 == name { print $2 }' /sys/module/weir_race/parameters/results
}

unload_race()
{
	[[ ! -e /sys/module/weir_race ]] || rmmod weir_race
}

# race ROUNDS PARAMETER...
race()
{
	local rounds=$1 start=$SECONDS

	needs_weir
	unload_race
	modprobe weir_race initiator=veth0 target=veth1 rounds="$rounds" stretch="$STRETCH" "${@:2}"
	defer unload_race
	echo "$(xargs </sys/module/weir_race/parameters/results), in $((SECONDS - start)) s"

	expect "rounds in which the poison was overwritten" "$(result changed)" -eq 0
	expect "READs that returned poison" "$(result leaked)" -eq 0
	expect "packets with poison" "$(result poisoned_packets)" -eq 0
	expect "rounds" "$(result rounds)" -eq "$rounds"
	expect "streams cut off" "$(result cut_off)" -ge $((rounds * 3 / 4))
}

# On a busy host, a run may kill its keys before many READs have got through.
rc_race()
{
	local reads=0 replays=0 runs=0

	while ((reads < $1 / 10 || replays < $1 / 100)); do
		expect "runs, after $reads READs and $replays replays" $((++runs)) -le $((8 * SLOWER))
		raises "$CLIENT_LINK" retransmits $(($1 / 100)) \
			raises "$SERVER_LINK" error_naks_sent $(($1 * 3 / 4)) race "$@"
		reads=$((reads + $(result reads))) replays=$((replays + $(result replays)))
	done
}

uc_race()
{
	raises "$SERVER_LINK" rx_uc_refused $(($1 * 3 / 4)) race "$@" uc=1
}

# Only a key that dies between two packets shows that the CPUs really overlap.
tearing()
{
	"$@"
	expect "WRITEs cut in two" "$(result torn)" -gt 0
}

prepare add_wire 9000
prepare impair_wire
check "LOCAL_INV through another QP" tearing rc_race "$ROUNDS" gaps=1
check "LOCAL_INV of whole pages" rc_race $((ROUNDS / 10))
check "LOCAL_INV under UC WRITEs" tearing uc_race $((ROUNDS / 5)) gaps=1
check "SEND_WITH_INV" rc_race $((ROUNDS / 10)) gaps=1 method=send_inv
check "LOCAL_INV of a type 2 window" rc_race $((ROUNDS / 10)) gaps=1 method=window
check "deregistration" rc_race $((ROUNDS / 10)) gaps=1 method=dereg
finish
