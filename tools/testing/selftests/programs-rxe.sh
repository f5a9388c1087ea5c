#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The distribution's verbs programs against the kernel's rxe in a second guest.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
in_guest --timeout 900 --peer "$SELFTESTS/lib/peer"

prepare join_guests rxe
prepare use_ends here "$GUEST_IP" peer "$PEER_IP"
check_programs "to rxe: "
prepare use_ends peer "$PEER_IP" here "$GUEST_IP"
check_programs "from rxe: "
check "no packet was damaged" undamaged "$CLIENT_LINK"
finish
