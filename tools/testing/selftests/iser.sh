#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# iSER between two links across a veth pair.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_tool gap_io
in_guest --timeout 600

# A request has up to 128 segments. On a device without IB_MR_TYPE_SG_GAPS, each
# sector would be a request of its own.
sectors_apart()
{
	local sectors=128 bytes=$((128 * 512)) before stored received

	needs_weir
	before=$(counter "$CLIENT_LINK" fast_registrations)
	head -c "$bytes" /dev/urandom >/run/pattern
	"$TOOLS/gap_io" write "$REMOTE" "$sectors" </run/pattern
	cmp -n "$bytes" /run/pattern "$BACKING"

	stored=$(scribble "$BACKING" "$bytes" 1M)
	received=$("$TOOLS/gap_io" read "$REMOTE" "$sectors" | md5sum)
	expect "checksum of what the client read" "$received" = "$stored"
	expect "registrations" $(($(counter "$CLIENT_LINK" fast_registrations) - before)) -eq 2
}

prepare add_wire 1500
prepare attach iser "$SERVER_IP"
check_storage iSER
check "iSER: 512-byte writes" write_and_compare 65536 512
check "iSER: 512-byte reads" read_and_compare 65536 512
check "iSER: one registration for 128 sectors with gaps" sectors_apart
finish
