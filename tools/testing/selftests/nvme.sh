#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NVMe over Fabrics between two links across a veth pair.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
in_guest --timeout 600

# A poll queue's CQ is never armed; the submitter polls it.
polled_io()
{
	local queues

	queues=$(cat /sys/block/nvme*c*n1/queue/io_poll)
	expect "io_poll" "$queues" = 1
	mixed_io --ioengine=io_uring --hipri
}

prepare add_wire 1500
prepare attach nvme "$SERVER_IP" --nr-poll-queues=1
check_storage NVMe
check "NVMe: mixed sizes on a poll queue" polled_io
finish
