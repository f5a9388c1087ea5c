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

# nvmet falls back on plain receive queues in silence, so look for the SRQs.
shared_receive_queues()
{
	modprobe nvmet_rdma use_srq=1 srq_size=256
	defer rmmod nvmet_rdma
	attach nvme "$SERVER_IP"
	says "$(rdma resource show srq dev "$SERVER_LINK")" "lqpn [0-9].*nvmet_rdma"
	# More commands than an SRQ has entries
	write_and_compare $((2 * MIB)) 4096
	exchange $((2 * MIB))
	mixed_io --size=2M
}

prepare add_wire 1500
check "NVMe: a target with use_srq" shared_receive_queues
prepare attach nvme "$SERVER_IP" --nr-poll-queues=1
check_storage NVMe
check "NVMe: mixed sizes on a poll queue" polled_io
finish
