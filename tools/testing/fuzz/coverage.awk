# SPDX-License-Identifier: GPL-2.0
# Line coverage for each source file, from lcov files: of each, and of all together.
# Fails if the total is under "least" percent.

function row(file,   i)
{
	printf "%-18s %6d", file, lines[file]
	for (i = 1; i <= runs + 1; i++)
		printf " %7.1f%%", 100 * ran[file, (i > runs ? "all" : i)] / lines[file]
	print missed[file]
}

function count(run)
{
	if ((file, $2, run) in seen)
		return
	seen[file, $2, run]
	ran[file, run]++
	ran["total", run]++
}

BEGIN {
	FS = "[:,]"
}

FNR == 1 {
	names[++runs] = FILENAME
	sub(/\.lcov$/, "", names[runs])
}

$1 == "SF" {
	file = $0
	sub(".*/engine/", "", file)
}

$1 == "DA" && !((file, $2) in known) {
	known[file, $2]
	if (!lines[file]++)
		files[++nr_files] = file
	number[file, lines[file]] = $2
	lines["total"]++
}

$1 == "DA" && $3 > 0 {
	count(runs)
	count("all")
}

END {
	printf "%-18s %6s", "file", "lines"
	for (i = 1; i <= runs; i++)
		printf " %8s", names[i]
	printf " %8s %s\n", "all", "lines that never ran"
	for (f = 1; f <= nr_files; f++) {
		file = files[f]
		for (i = 1; i <= lines[file]; i++)
			if (!((file, number[file, i], "all") in seen))
				missed[file] = missed[file] " " number[file, i]
		row(file)
	}
	if (nr_files)
		row("total")
	if (!nr_files || 100 * ran["total", "all"] < least * lines["total"]) {
		print "The engine's line coverage is under " least "%."
		exit 1
	}
}
