#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# qperf, libfabric, UCX and Open MPI between two guests. Each has TCP to fall
# back on, so the counters must show that the data took the link.
# shellcheck source=tools/testing/selftests/lib/selftest.sh
. "$(dirname "$0")/lib/selftest.sh"
build_provider
CC=mpicc build_tool allreduce
in_guest --timeout 1800 --peer "$SELFTESTS/lib/peer"

PROGRAM_SECONDS=300
MESSAGES=100
SIZE=65536
PACKETS=$((MESSAGES * SIZE / 1024))

# run_qperf TEST [OPTION...]
run_qperf()
{
	serve_program "tcp_listens 19765" qperf
	ask_server qperf "$SERVER_IP" -t 2 --timeout $((5 * SLOWER)) "${@:2}" "$1"
	says "$CLIENT_OUTPUT" "(bw|latency|msg_rate) += +[1-9]"
}

# libfabric msg|rdm
libfabric()
{
	local program=(fi_pingpong -p verbs -e "$1" -c -I "$MESSAGES" -S "$SIZE")

	serve_program "tcp_listens 47592" "${program[@]}" -d "$SERVER_DEVICE"
	run_client "${program[@]}" -d "$CLIENT_DEVICE" "$SERVER_IP"
	both_say "64k +$MESSAGES +=$MESSAGES "
}

# ucx TEST LAYOUT SIZE. Without a terminal or -P 0, it expects to be an MPI job.
ucx()
{
	local program=(ucx_perftest -P 0 -x rc_verbs -t "$1" -D "$2" -s "$3"
		-n "$MESSAGES" -w 1)

	serve_program "tcp_listens 13337" "${program[@]}" -d "$SERVER_DEVICE:1"
	run_client "${program[@]}" -d "$CLIENT_DEVICE:1" "$SERVER_IP"
	says "$CLIENT_OUTPUT" "Final: +$MESSAGES "
}

# Open MPI takes UCX only for the devices that it knows, unless told otherwise.
allreduce()
{
	local names="$GUEST_IP guest"$'\n'"$PEER_IP peer"

	put /etc/hosts "$names"
	on peer put /etc/hosts "$names"
	ask_server mpirun --allow-run-as-root --host guest,peer -n 2 \
		--prtemca plm_ssh_agent "$SELFTESTS/lib/peer-shell" \
		--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
		--mca btl self -x UCX_TLS=rc_verbs,ud_verbs,self \
		"$TOOLS/allreduce" "$MESSAGES" "$SIZE"
	says "$CLIENT_OUTPUT" "rank 0 of 2 on guest: $MESSAGES sums are right"
	says "$CLIENT_OUTPUT" "rank 1 of 2 on peer: $MESSAGES sums are right"
}

prepare join_guests "$PROVIDER"
prepare use_ends here "$GUEST_IP" peer "$PEER_IP"
for test in rc_bw rc_lat rc_rdma_read_bw rc_rdma_write_bw; do
	check "qperf $test" carries "$MESSAGES" run_qperf "$test" -cm1
done
for type in msg rdm; do
	check "fi_pingpong on verbs, $type" carries $((2 * PACKETS)) libfabric "$type"
done
check "ucx_perftest on rc_verbs, am_lat" carries $((2 * MESSAGES)) ucx am_lat short 8
check "ucx_perftest on rc_verbs, put_bw" carries "$PACKETS" ucx put_bw zcopy "$SIZE"
check "ucx_perftest on rc_verbs, get" carries "$PACKETS" ucx get zcopy "$SIZE"
check "an Open MPI allreduce" carries $((2 * PACKETS)) allreduce
check "no packet was damaged" undamaged "$CLIENT_LINK"
finish
