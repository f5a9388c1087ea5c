# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A benchmark's samples: lines of words that say what was measured, then a value.

RESULTS=/run/logs/results

# spread WORDS: the median, lowest and highest of those samples.
spread()
{
	grep "^$1 " "$RESULTS" | awk '{ print $NF }' | sort -n |
		awk '{ value[NR] = $1 } END { print value[(NR + 1) / 2], value[1], value[NR] }'
}

# compare_heading ROUNDS SUBJECT BASELINE
compare_heading()
{
	printf '\nMedian (lowest to highest) of %d\n' "$1"
	printf '%-22s %-28s %-28s %s\n' "" "$2" "$3" ratio
}

# compare LABEL WORDS WORDS: a row under that heading.
compare()
{
	echo "$(spread "$2") $(spread "$3")" | awk -v label="$1" '{
		printf "%-22s %-28s %-28s %.2f\n", label,
			sprintf("%.1f (%.1f to %.1f)", $1, $2, $3),
			sprintf("%.1f (%.1f to %.1f)", $4, $5, $6), $1 / $4
	}'
}
