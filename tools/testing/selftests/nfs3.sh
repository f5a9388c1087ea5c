#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NFS version 3 over RDMA, between two links across a veth pair.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

prepare add_wire 1500
check_nfs 3
finish
