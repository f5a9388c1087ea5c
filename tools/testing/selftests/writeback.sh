#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Buffered writes of many times the free memory get through, across a reconnect.
# The servers share the guest, so both ends of the wire are short of memory. Their
# file is allocated beforehand, and write-back needs no memory for it.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
# shellcheck source=tools/testing/selftests/lib/pressure.sh
. "$SELFTESTS/lib/pressure.sh"
# With slub_debug, a page from kmalloc() would take three.
in_guest --no-debug --timeout 1800

# A prime number of pages, so that a misplaced page shows
CHUNK=$((257 * 4096))
CHUNKS=256

# chunks [FILE]: the data, with FILE read half-way through.
chunks()
{
	local half=()

	while ((${#half[@]} < CHUNKS / 2)); do
		half+=(/run/chunk)
	done
	cat "${half[@]}" "$@" "${half[@]}"
}

is_dirty()
{
	(($(memory meminfo Dirty Writeback) >= 1024))
}

mend_wire()
{
	[[ $(tc qdisc show dev veth0) != *netem* ]] || tc qdisc del dev veth0 root
}

# The wire is cut half-way, until the connection breaks. So the next one is made while
# memory is full of pages that wait for it.
write_across_reconnect()
{
	local established writer

	established=$(connections)
	all_connected "$established" "$1"
	chunks /run/gate 1<>"$REMOTE-$1" &
	writer=$!
	defer mend_wire
	# Opening the gate waits for the writer, and the writer waits for it to close.
	tc qdisc add dev veth0 root netem loss 100% 3>/run/gate
	every 1 all_broken "$established"
	every 1 is_dirty
	echo "at the reconnect: $(memory meminfo MemFree) KiB free," \
		"$(memory meminfo Dirty Writeback) KiB waiting for write-back"
	mend_wire
	wait "$writer"
	sync "$REMOTE-$1"
	all_connected "$(connections)" "$1"
}

write_back()
{
	local bytes=$((CHUNKS * CHUNK)) reclaimed

	mkdir -p "$EXPORT"
	defer rm "$EXPORT/$1"
	fallocate -l "$bytes" "$EXPORT/$1"
	attach_impatiently "$1"
	head -c "$CHUNK" /dev/urandom >/run/chunk
	add_ballast

	reclaimed=$(memory vmstat pgsteal_file)
	write_across_reconnect "$1"
	reclaimed=$((($(memory vmstat pgsteal_file) - reclaimed) * 4096))
	echo "$((bytes / MIB)) MiB written, $((reclaimed / MIB)) MiB reclaimed"
	expect "bytes reclaimed" "$reclaimed" -ge $((bytes - 2 * FREE_MIB * MIB))
	chunks | cmp - "$EXPORT/$1"
}

prepare add_wire 9000
prepare modprobe sch_netem
prepare mkfifo /run/gate
# What a machine without huge pages has
prepare tighten_memory 4096
for protocol in "${PROTOCOLS[@]}"; do
	check "$protocol: write-back with $FREE_MIB MiB of memory" write_back "$protocol"
done
check "no process was killed, and no allocation failed aloud" nothing_failed
finish
