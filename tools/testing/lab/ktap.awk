# SPDX-License-Identifier: GPL-2.0
# Flatten the KTAP in a kernel log into TAP with one result a test case. A case
# with parameters counts once. Fails if a plan was left incomplete.

function result(verdict, name)
{
	if (verdict == "not ok") {
		printf "%s", notes
		suite_failed = 1
	}
	print verdict, ++count, name
	notes = ""
}

function description(line)
{
	sub(/^ *(not )?ok [0-9]+ (- )?/, "", line)
	return line
}

/^ ? ? ? ?1\.\.[0-9]+$/ {
	if (/^ /)
		cases_left += substr($1, 4)
	else
		suites_left += substr($1, 4)
	next
}

/^kunit-init: provider / {
	provider = $3 ":"
}

# KUnit gives no reason for a case whose parameters were all skipped.
/^        ok [0-9].* # SKIP ./ {
	reason = $0
	sub(/.* # SKIP /, "", reason)
}

/^    (not )?ok [0-9].* # SKIP ?$/ {
	sub(/ ?$/, " " reason)
}

/^    # Subtest: / {
	suite = provider $3
	suite_failed = suite_results = 0
	notes = ""
	next
}

/^    (not )?ok [0-9]/ {
	cases_left--
	suite_results++
	result($1 == "ok" ? "ok" : "not ok", suite "." description($0))
	next
}

# A suite's own verdict counts only where its cases do not explain it.
/^(not )?ok [0-9]/ {
	suites_left--
	if ($1 == "not" && !suite_failed)
		result("not ok", description($0))
	else if (!suite_results)
		result("ok", description($0))
	next
}

!/^ *ok [0-9]/ {
	notes = notes "# " $0 "\n"
}

END {
	print "1.." count + 0
	if (cases_left || suites_left) {
		print "# " cases_left + 0 " cases and " suites_left + 0 " suites gave no result"
		exit 1
	}
}
