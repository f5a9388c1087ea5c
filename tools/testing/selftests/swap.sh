#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Swap on an NVMe-oF disk of a second guest, with several times more in use than fits.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/pressure.sh
. "$SELFTESTS/lib/pressure.sh"
in_guest --no-debug --timeout 1800 --peer "$SELFTESTS/lib/peer"

SWAP_MIB=512
USED_MIB=192

add_swap()
{
	SERVER=peer
	server make_backing
	server fallocate -l "${SWAP_MIB}M" "$BACKING"
	attach nvme "$PEER_IP"
	mkswap -q "$REMOTE"
	swapon "$REMOTE"
	defer swapoff "$REMOTE"
}

# It writes each page of its memory, and then reads them all back.
use_memory()
{
	python3 - "$USED_MIB" <<-'EOF'
	import sys

	def block(n):
	    return n.to_bytes(4, "little") * (1 << 18)

	blocks = [block(n) for n in range(int(sys.argv[1]))]
	sys.exit(any(data != block(n) for n, data in enumerate(blocks)))
	EOF
}

swaps()
{
	add_ballast
	use_memory
	echo "pages swapped out: $(memory vmstat pswpout), and in: $(memory vmstat pswpin)"
	expect "MiB swapped out" $(($(memory vmstat pswpout) / 256)) -ge $((USED_MIB - FREE_MIB))
	expect "MiB swapped in" $(($(memory vmstat pswpin) / 256)) -ge $((USED_MIB - FREE_MIB))
}

never_waited()
{
	needs_weir
	expect "pauses for want of a buffer" "$(counter "$CLIENT_LINK" tx_no_buffer)" -eq 0
}

prepare join_guests "$PROVIDER"
prepare add_swap
prepare tighten_memory 1024
check "$USED_MIB MiB pass through $FREE_MIB MiB of memory" swaps
check "no packet waited for memory" never_waited
check "no process was killed, and no allocation failed aloud" nothing_failed
finish
