# SPDX-License-Identifier: GPL-2.0
# Turn one program's TAP into lines of "passed", "failed" or "skipped", each with
# the test's name. The environment gives the program's NAME and exit STATUS.

function record(verdict, text)
{
	sub(/^(not )?ok( [0-9]+)? *(- )?/, "", text)
	print verdict, ENVIRON["NAME"] ": " text
}

/^1\.\.[0-9]+/ {
	plans++
	planned += substr($1, 4)
}

/^not ok( |$)/ {
	results++
	failures++
	record("failed", $0)
}

/^ok( |$)/ {
	results++
	record(toupper($0) ~ /# SKIP/ ? "skipped" : "passed", $0)
}

END {
	if (!plans)
		record("failed", "ended with status " ENVIRON["STATUS"] " and no plan")
	else if (results != planned || !results)
		record("failed", "gave " results + 0 " results of " planned " planned")
	else if (ENVIRON["STATUS"] != 0 && !failures)
		record("failed", "ended with status " ENVIRON["STATUS"])
}
