#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NFS version 4.2 over RDMA, between two links across a veth pair.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

prepare add_wire 1500
prepare attach nfs "$SERVER_IP" 4.2
check_storage NFSv4.2
check "NFSv4.2: writes of an odd size" write_and_compare 20000 333
check "NFSv4.2: reads of an odd size" read_and_compare 20000 333
check "NFSv4.2: a directory too long for an inline reply" nfs_long_directory
finish
