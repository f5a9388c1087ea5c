#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# weir against the kernel's rxe, or WEIR_PEER, in a second guest, and tshark on
# their link.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"

# transfer CLIENT SERVER PROTOCOL ADDRESS BYTES
transfer()
{
	CLIENT=$1 SERVER=$2
	if [[ $2 == here ]] && bounced; then
		refused_as_server "$3"
		return
	fi
	attach "$3" "$4"
	exchange "$5"
}

# Linux's servers do not sync their buffers, and NFS would store wrong bytes.
refused_as_server()
{
	dmesg -C
	serve "$1" "$GUEST_IP"
	eventually is_refused "$1"
}

# A client may go on trying. On a slow machine it may also not have begun by then.
is_refused()
{
	not client timeout 20 "$SELFTESTS/lib/call" "$1_connect" "$GUEST_IP" 2>/dev/null
	kernel_said "storage servers are not supported behind bounce buffers"
}

run_guest()
{
	local size=$((4 * MIB))

	prepare join_guests "$PEER"
	check "NVMe from $PROVIDER to $PEER" transfer here peer nvme 10.77.0.2 "$size"
	check "NVMe from $PEER to $PROVIDER" transfer peer here nvme 10.77.0.1 "$size"
	check "NFS from $PROVIDER to $PEER" transfer here peer nfs 10.77.0.2 "$size"
	check "NFS from $PEER to $PROVIDER" transfer peer here nfs 10.77.0.1 "$size"
	! on_pci || check "iSER from $PROVIDER to $PEER" transfer here peer iser 10.77.0.2 "$size"
	check "NVMe over IPv6" transfer here peer nvme fd77::2 "$MIB"
	check "no packet was damaged" undamaged "$CLIENT_LINK"
	finish
}

# For each packet on the RoCEv2 port: sender, opcode, and whether it is malformed.
# tshark's guesses at the protocol above RDMA are off: they stumble over messages
# of several packets, between two rxe devices too.
decode()
{
	local guesses

	mapfile -t guesses < <(tshark -G heuristic-decodes 2>/dev/null |
		awk '$1 ~ /^infiniband\./ { print "--disable-heuristic=" $5 }')
	tshark -n -r "$capture" "${guesses[@]}" \
		-Y 'udp.dstport == 4791 && !icmp && !icmpv6' \
		-T fields -E occurrence=f -e eth.src -e infiniband.bth.opcode \
		-e _ws.malformed -e frame.number >"$decoded" 2>"$WEIR_LOGS/tshark"
}

well_formed()
{
	decode
	expect "packets" "$(wc -l <"$decoded")" -ge "$(bounced && echo 24576 || echo 32768)"
	expect "packets that are not RoCEv2, or malformed" \
		"$(awk -F'\t' '$2 == "" || $3 != "" { print $4 }' "$decoded" |
			sed -n 1,10p | xargs)" = ""
}

# SEND only, WRITE first to only, READ request and its responses, ACK, SEND with
# invalidate, and the UD SEND of connection management.
opcodes_seen()
{
	local opcode

	needs_direct_dma
	for opcode in 4 6 7 8 10 12 13 14 15 16 17 23 100; do
		grep -q "^02:00:00:00:00:01"$'\t'"$opcode"$'\t' "$decoded" ||
			fail "$PROVIDER sent no packet with opcode $opcode"
	done
}

! is_guest || run_guest

WEIR_LOGS=${WEIR_LOGS:-$(work_dir)/logs/interop}
capture=$WEIR_LOGS/wire.pcap
decoded=$WEIR_LOGS/wire.txt
boot_guest --peer "$SELFTESTS/lib/peer" --capture "$capture" || exit
check "tshark decodes every packet as RoCEv2, and none as malformed" well_formed
check "the capture holds each kind of packet from $PROVIDER" opcodes_seen
# The capture is large, and of interest only after a failure.
((tap_failures)) || rm "$capture"
finish
