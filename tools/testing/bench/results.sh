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
