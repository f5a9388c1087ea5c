#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The distribution's verbs programs against the kernel's rxe in a second guest.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --timeout 900 --peer "$SELFTESTS/lib/peer"

# Both ends have paged regions.
paging()
{
	local features

	features=$(client ibv_devinfo -v && server ibv_devinfo -v)
	(($(grep -c 'ODP_SUPPORT$' <<<"$features") == 2)) || skip "this kernel's rxe has no paging"
	# With a second packet in a page, rxe 7.3 spoils the data, also between two of its own.
	pingpong rc 1024 -o
	perftest write_bw 65536 --odp
	perftest read_bw 65536 --odp
}

prepare join_guests rxe
prepare use_ends here "$GUEST_IP" peer "$PEER_IP"
check_programs "to rxe: "
check "to rxe: on-demand paging" paging
prepare use_ends peer "$PEER_IP" here "$GUEST_IP"
check_programs "from rxe: "
check "from rxe: on-demand paging" paging
check "no packet was damaged" undamaged "$CLIENT_LINK"
finish
