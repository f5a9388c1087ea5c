# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The example programs of rdma-core, and perftest, between the ends that
# "use_ends" chose. Several exit with 0 after an error, so their words count too.

ROUNDS=32
EXCHANGE_PORT=18515

# pingpong rc|uc|ud|srq SIZE [OPTION...]
pingpong()
{
	local program=("ibv_$1_pingpong" -c -n "$ROUNDS" -s "$2" "${@:3}")

	serve_program "tcp_listens $EXCHANGE_PORT" \
		"${program[@]}" -d "$SERVER_DEVICE" -g "$SERVER_GID"
	run_client "${program[@]}" -d "$CLIENT_DEVICE" -g "$CLIENT_GID" "$SERVER_IP"
	both_say "$((2 * ROUNDS * $2)) bytes in"
	neither_says "invalid data"
}

# The server READs each text and WRITEs it back, and the client compares them.
verified_rping()
{
	local program=(rping -V -v -C "$ROUNDS" -S 3000 -a "$SERVER_IP")

	serve_program cm_listens "${program[@]}" -s
	run_client "${program[@]}" -c -I "$CLIENT_IP"
	both_say "ping data: rdma-ping-$((ROUNDS - 1)): "
	neither_says "mismatch"
}

# cm_example ucmatose|udaddy
cm_example()
{
	local program=("$1" -c 2 -C "$((ROUNDS / 2))" -S 1000)

	serve_program cm_listens "${program[@]}" -b "$SERVER_IP"
	run_client "${program[@]}" -b "$CLIENT_IP" -s "$SERVER_IP"
	both_say "data transfers complete"
}

# sends_until PACKETS CMD...: run CMD, and see whether the client's link has sent
# so many in its life.
sends_until()
{
	ask_server "${@:2}"
	(($(client counter "$CLIENT_DEVICE" tx_packets) >= $1))
}

# The receiver ends only when it has every message. The sender waits for no
# completion before it destroys its QP, so it must give way to rxe's worker, which
# even then may leave some unsent.
multicast()
{
	local program=(mckey -m 239.77.0.1 -C "$ROUNDS" -S 1000) sent

	serve_program "server_said joined" stdbuf -oL "${program[@]}" -b "$SERVER_IP"
	sent=$(client counter "$CLIENT_DEVICE" tx_packets)
	eventually sends_until $((sent + ROUNDS)) \
		chrt --idle 0 "${program[@]}" -b "$CLIENT_IP" -s
	says "$CLIENT_OUTPUT" "data transfers complete"
	says "$(server server_output)" "data transfers complete"
}

# perftest TEST SIZE [-R] [OPTION...]. Without -F it gives up when it cannot time
# the CPU's clock, as on a busy host.
perftest()
{
	local program=("ib_$1" -F -n "$ROUNDS" "${@:3}") ready="tcp_listens $EXCHANGE_PORT"
	local at_server=(-d "$SERVER_DEVICE") at_client=(-d "$CLIENT_DEVICE") tries=1

	[[ $1 == atomic_* ]] || program+=(-s "$2")
	# Each end would else issue as many as the other's device can, and rxe has more.
	[[ $1 != @(read|atomic)_* ]] || program+=(-o 16)
	# When this rxe retries just as an ACK comes, it sends an empty message and shifts the PSNs
	# of the rest. A busy host would make it retry after the usual 67 ms.
	[[ $CLIENT_DEVICE != rxe* || $(uname -r) != 6.1.* ]] || program+=(-u 20)
	if [[ ${3:-} == -R ]]; then
		ready=cm_listens
		at_client+=(--bind_source_ip "$CLIENT_IP")
	else
		at_server+=(-x "$SERVER_GID")
		at_client+=(-x "$CLIENT_GID")
	fi
	serve_program "$ready" "${program[@]}" "${at_server[@]}"
	# With -R the server listens a second time, and the client does not wait for that.
	# Told that nothing listens, perftest 25.01 means to try again, and crashes.
	until try_server "${program[@]}" "${at_client[@]}" "$SERVER_IP"; do
		[[ $CLIENT_OUTPUT == *"REJECTED; error: 8."* && $((tries++)) -lt 5 ]] ||
			fail "$CLIENT_OUTPUT"$'\n'"the client failed: ${program[*]}"
		echo "the client came too early"
		server stop_server
		server start_server "$ready" "${program[@]}" "${at_server[@]}"
	done
	server server_output >/dev/null
	says "$CLIENT_OUTPUT" $'\n'" *$2 +$ROUNDS "
}

# check_perftest LABEL bw|lat
check_perftest()
{
	local verb size cm

	for verb in send write read atomic; do
		size=8192
		[[ $verb != atomic ]] || size=8
		for cm in "" -R; do
			check "$1ib_${verb}_$2${cm:+ $cm}" \
				carries $((ROUNDS * ((size + 1023) / 1024) + 1)) \
				perftest "${verb}_$2" "$size" ${cm:+"$cm"}
		done
	done
}

# check_programs LABEL
check_programs()
{
	local type both_ways=$((2 * ROUNDS))

	for type in rc uc; do
		check "$1ibv_${type}_pingpong" carries $((8 * both_ways)) pingpong "$type" 8192
	done
	# It allows an ACK half a second, too little for a large burst when emulated.
	check "$1ibv_srq_pingpong" carries $((2 * both_ways)) pingpong srq 2048 -q 4
	check "$1ibv_ud_pingpong" carries "$both_ways" pingpong ud 1000
	check "$1rping -V" carries $((3 * both_ways)) verified_rping
	check "$1ucmatose" carries "$both_ways" cm_example ucmatose
	check "$1udaddy" carries "$both_ways" cm_example udaddy
	check "$1mckey" carries "$ROUNDS" multicast
	check_perftest "$1" bw
}
