# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the scripts of "make bench" share. WEIR_ROWS has the names of the rows to run.

# wanted PREFIX: whether any such row is to run.
wanted()
{
	[[ " $WEIR_ROWS" == *" $1"* ]]
}

# sample ROW WHO EXPRESSION: record a value, which awk works out.
sample()
{
	local value

	value=$(awk "BEGIN { printf \"%.6g\", $3 }")
	printf '  %-18s %-9s %s\n' "$1" "$2" "$value"
	echo "$1,\"$2\",$round,$value" >>/run/logs/samples.csv
}

# by_turns CMD [WHO...]: in each round, run CMD for each of them.
by_turns()
{
	local round who

	for ((round = 1; round <= WEIR_ROUNDS; round++)); do
		echo "Round $round of $WEIR_ROUNDS"
		for who in "${@:2}"; do
			strictly "$1" "$who"
		done
	done
}

# part PREFIX... -- FUNCTION
part()
{
	for (( ; $# > 2; )); do
		if wanted "$1"; then
			strictly "${@: -1}"
			return
		fi
		shift
	done
}

# run_test TEST SIZE DEPTH [PARAMETER...]: with rdma_bench. Sets "ops" and "seconds". Unless
# the ends share an address, every byte must have crossed the wire.
run_test()
{
	local dev=veth1 wire

	[[ $1 != @(read|fast_reg|protected) ]] || dev=veth0
	wire=$(netdev_counter "$dev" rx_bytes)
	dmesg -C
	if ! load_module rdma_bench "test=$1" "size=$2" "depth=$3" "address=$SERVER_IP" \
		msecs=1000 "${@:4}"; then
		# On a bad path Soft-RoCE can run out of retries, which is a result too.
		[[ $PROVIDER == rxe && ${TOWARDS:-} ]] || fail "$(dmesg)"
		ops=0 seconds=1
		return
	fi
	rmmod rdma_bench
	ops=$(logged rdma_bench: ops)
	# shellcheck disable=SC2034 # for the caller
	seconds=$(logged rdma_bench: ns)e-9
	[[ $SERVER_IP == "$CLIENT_IP" || $1 == @(qps|mrs) ]] ||
		expect "bytes that $dev received" \
			$(($(netdev_counter "$dev" rx_bytes) - wire)) -ge $((ops * $2))
}

# perftest_row ROW TEST SIZE COUNT COLUMN FACTOR [OPTION...]: that column of perftest's report.
perftest_row()
{
	# shellcheck disable=SC2034 # for "carries"
	local CLIENT_LINK=$CLIENT_DEVICE ROUNDS=$4 value

	wanted "$1" || return 0
	carries $((ROUNDS * (($3 + 1023) / 1024))) perftest "$2" "$3" "${@:7}"
	value=$(awk -v size="$3" -v column="$5" '$1 == size { print $column }' <<<"$CLIENT_OUTPUT")
	sample "$1" "$PROVIDER" "$value * $6"
}
