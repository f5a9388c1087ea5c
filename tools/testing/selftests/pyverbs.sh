#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# rdma-core's own Python suite, on User-Mode Linux. WEIR_PYVERBS is a glob that
# picks tests by name, to look into a failure.
# shellcheck source=tools/testing/lab/uml.sh
. "$(dirname "$0")/../lab/uml.sh"
build_provider
in_uml uml 1200

VERDICTS=/run/logs/verdicts

run_suite()
{
	local link gid

	[[ ! -e /proc/sys/vm/nr_hugepages ]] || put /proc/sys/vm/nr_hugepages 32
	read -r link gid < <(find_gid "$CLIENT_IP")
	python3 -B "$SELFTESTS/pyverbs/run.py" /usr/src/rdma-core "${WEIR_PYVERBS:-*}" \
		--dev "$link" --gid "$gid" >"$VERDICTS" 2>/run/logs/tracebacks
}

# with_verdict VERDICT: the tests' names, and their reasons.
with_verdict()
{
	sed -n "s/^$1 //p" "$VERDICTS"
}

none_failed()
{
	[[ $(with_verdict failed) ]] || return 0
	cat /run/logs/tracebacks
	fail "$(with_verdict failed)"
}

required_passed()
{
	local spared='^#'

	# There rxe has no flush either.
	[[ $(uname -r) != 6.1.* ]] || spared+='|_flush'
	expect "required tests that did not pass" \
		"$(comm -23 <(grep -Ev "$spared" "$SELFTESTS/pyverbs/required" | sort) \
			<(with_verdict passed | sort))" = ""
}

enough_passed()
{
	needs_weir
	expect "tests passed" "$(with_verdict passed | wc -l)" -ge 150
	echo "$(with_verdict passed | wc -l) of $(wc -l <"$VERDICTS")"
}

skips_are_explained()
{
	needs_weir
	expect "other skips" "$(with_verdict dodged)" = ""
	with_verdict skipped | cut -d' ' -f2- | sort | uniq -c
}

prepare add_lone_link "$PROVIDER"
prepare run_suite
check "no test fails" none_failed
check "every required test passes" required_passed
check "at least 150 tests pass" enough_passed
check "each skip is for a feature that is not advertised" skips_are_explained
check "the tests left nothing behind" eventually no_user_resources
finish
