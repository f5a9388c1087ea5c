#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# iSER between two links across a veth pair.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

prepare add_wire 1500
prepare attach iser "$SERVER_IP"
check_storage iSER
check "iSER: 512-byte writes" write_and_compare 65536 512
check "iSER: 512-byte reads" read_and_compare 65536 512
finish
