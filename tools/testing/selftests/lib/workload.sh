# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A slow fio that writes over all of PROTOCOLS at once, and reads each block back.
#
# A block repeats its own offset and a text that names the job and the run. So a
# block of an earlier run, of another place or of another file fails. The period is
# a prime, so a packet in the wrong place within a block fails too.

WORKLOAD_PERIOD=131
# A job's block size, and the MiB at which its part of the file starts and ends
WORKLOAD_JOBS=("4 0 8" "64 8 64")

# tally NAME AMOUNT: add to one of the figures that outlast a case.
tally()
{
	echo "$1 $2" >>/run/tally
}

# fio_job PROTOCOL KIB START FILE SIZE
fio_job()
{
	local text

	printf -v text '%s-%s-of-run-%s-%s' "$1" "$2" "$(</run/workload.run)" \
		"$(printf %s {a..z} {A..Z} {0..9} {z..a} {Z..A} {9..0})"
	echo "[$1-$2]"
	printf '%s\n' "bs=$2k" "offset=$3m" "filename=$4" "size=$5" verify=pattern \
		"verify_pattern=%o\"${text:0:WORKLOAD_PERIOD - 8}\""
}

# run_fio NAME OPTION...: the jobs in /run/NAME.fio, with results in /run/NAME.terse.
run_fio()
{
	fio --thread --disk_util=0 --clocksource=clock_gettime --eta=never \
		--allow_file_create=0 --verify_fatal=1 --verify_state_save=0 --aux-path=/run \
		--output-format=terse --output="/run/$1.terse" "${@:2}" "/run/$1.fio"
}

# Until "end_workload". It pauses rather than keeps a rate, which it would make up
# for after an outage.
start_workload()
{
	local protocol job kib start end

	echo "$EPOCHREALTIME" >/run/workload.run
	for protocol in "${PROTOCOLS[@]}"; do
		for job in "${WORKLOAD_JOBS[@]}"; do
			read -r kib start end <<<"$job"
			fio_job "$protocol" "$kib" "$start" "$REMOTE-$protocol" "$((end - start))m"
		done
	done >/run/workload.fio
	run_fio workload --rw=write --direct=1 --ioengine=libaio --iodepth=4 \
		--verify_backlog=4 --thinktime=600ms --thinktime_blocks=4 \
		--trigger-file=/run/workload.stop &
	workload=$!
	defer abandon_workload
	await_writes
}

# A failed case must not leave the disks open.
abandon_workload()
{
	has_exited "$workload" && return
	: >/run/workload.stop
	every 0.5 has_exited "$workload"
}

all_written()
{
	local protocol

	! has_exited "$workload" || fail "fio has ended: $(grep -v '^3;' /run/workload.terse)"
	for protocol in "${PROTOCOLS[@]}"; do
		[[ $EXPORT/$protocol -nt /run/workload.mark ]] || return 1
	done
}

# Wait for a new write to reach each server's file.
await_writes()
{
	echo >/run/workload.mark
	every 0.2 all_written
}

# Stop fio, and check every write that it saw acknowledged in the servers' files.
end_workload()
{
	local field name job kib start

	: >/run/workload.stop
	wait "$workload" || fail "fio failed: $(grep -v '^3;' /run/workload.terse)"
	while IFS=';' read -ra field; do
		[[ ${field[0]} == 3 ]] || continue
		name=${field[2]}
		expect "error of $name" "${field[4]}" -eq 0
		expect "KiB that $name read back" "${field[5]}" -gt 0
		tally KiB-verified-by-clients "${field[5]}"
		for job in "${WORKLOAD_JOBS[@]}"; do
			read -r kib start _ <<<"$job"
			[[ $name != *-$kib ]] ||
				fio_job "${name%-*}" "$kib" "$start" "$EXPORT/${name%-*}" "${field[46]}k"
		done
	done </run/workload.terse >/run/stored.fio
	verify_stored
}

# The last run's writes are in the servers' files.
verify_stored()
{
	local field jobs=0

	run_fio stored --rw=read || fail "a server's file is wrong: $(grep -v '^3;' /run/stored.terse)"
	while IFS=';' read -ra field; do
		[[ ${field[0]} == 3 ]] || continue
		expect "KiB that ${field[2]} verified" "${field[5]}" -gt 0
		tally KiB-verified-at-servers "${field[5]}"
		jobs=$((jobs + 1))
	done </run/stored.terse
	expect "jobs verified" "$jobs" -eq $((${#PROTOCOLS[@]} * ${#WORKLOAD_JOBS[@]}))
}
