#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# NVMe-oF recovers from each of weir-fault's faults, and loses no write.
# No program here uses libibverbs, so weir-fault must get ib_uverbs loaded by itself.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
# shellcheck source=tools/testing/selftests/lib/workload.sh
. "$SELFTESTS/lib/workload.sh"
# shellcheck source=tools/testing/selftests/lib/connections.sh
. "$SELFTESTS/lib/connections.sh"
build_provider
in_guest --timeout 1500

# shellcheck disable=SC2034 # for the workload
PROTOCOLS=(nvme)

has_reconnected()
{
	kernel_said 'Successfully reconnected'
}

# strike LINK FAULT...: until it has hit.
strike()
{
	add_fault "$@"
	eventually has_hit "$1"
}

# outlasts LINK FAULT...
outlasts()
{
	dmesg --clear
	start_workload
	strike "$@"
	await_writes
	await_writes
	end_workload
	not kernel_said "error recovery"
}

# recovers TEXT LINK FAULT...: the kernel logs TEXT.
recovers()
{
	dmesg --clear
	start_workload
	strike "${@:2}"
	every 1 kernel_said "error recovery"
	eventually kernel_said "$1"
	weir_fault "$2" clear
	eventually has_reconnected
	await_writes
	end_workload
}

# lacks_memory VERB: while it connects again.
lacks_memory()
{
	add_fault "$CLIENT_LINK" no-memory "$1" comm nvme_rdma count 1
	recovers "Failed reconnect attempt" "$CLIENT_LINK" qp-fatal
}

if [[ $PROVIDER != weir ]]; then
	check "weir-fault" needs_weir
	finish
fi
prepare add_wire 1500
prepare attach_apart nvme "$SERVER_IP" --keep-alive-tmo=$((10 * SLOWER)) --reconnect-delay=1 \
	--ctrl-loss-tmo=-1
host=$CLIENT_LINK target=$SERVER_LINK
failed="of nvme_rdma, to QP"

check "drop" outlasts "$host" drop percent 3 seed 1
check "duplicate" outlasts "$host" duplicate percent 20 seed 1
check "reorder" outlasts "$target" reorder percent 20 seed 1
check "corrupt" outlasts "$target" corrupt percent 3 seed 1
check "delay" outlasts "$host" delay 20ms
check "rnr" outlasts "$target" rnr count 3
check "status" recovers "$failed" "$host" status rem_access_err count 1
check "recv-status" recovers "of nvmet_rdma, to QP" "$target" recv-status loc_prot_err count 1
check "qp-fatal" recovers "at ::ffff:$SERVER_IP, has failed: a fault was injected" "$host" qp-fatal
check "cq-overrun" recovers "has overrun" "$host" cq-overrun
check "port-down" recovers "error recovery" "$host" port-down
check "device-fatal" recovers "the device has failed" "$host" device-fatal
check "no-memory" lacks_memory alloc_mr
if is_long_run; then
	check "no-memory, for a QP" lacks_memory create_qp
	check "qp-fatal, at the target" recovers "of nvmet_rdma" "$target" qp-fatal
	check "cq-overrun, at the target" recovers "has overrun" "$target" cq-overrun
	check "device-fatal, at the target" recovers "has failed" "$target" device-fatal
fi
finish
