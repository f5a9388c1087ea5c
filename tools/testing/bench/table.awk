# SPDX-License-Identifier: GPL-2.0
# From samples.csv and "rows", print the table. The samples of a row NAME/KIND/X go to
# files in the directory "plots" instead, as KIND.WHO, with a line for each X.

function insert(key, value,	i)
{
	for (i = ++count[key]; i > 1 && sorted[key, i - 1] > value; i--)
		sorted[key, i] = sorted[key, i - 1]
	sorted[key, i] = value
}

function median(key,	n)
{
	n = count[key]
	return (sorted[key, int((n + 1) / 2)] + sorted[key, int(n / 2) + 1]) / 2
}

function short(value)
{
	return sprintf(value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value)
}

function spread(key)
{
	return short(median(key)) " (" short(sorted[key, 1]) "-" short(sorted[key, count[key]]) ")"
}

function verdict(ratio, target,	bound)
{
	if (target == "")
		return ""
	bound = substr(target, 3) + 0
	return target ((target ~ /^>/ ? ratio >= bound : ratio <= bound) ? "" : " SHORT")
}

function line(a, b, c, d, e, f, g,	text)
{
	text = sprintf("%-28s %-6s %-21s %-9s %-21s %6s  %s", a, b, c, d, e, f, g)
	sub(/ +$/, "", text)
	print text
}

NR == FNR {
	if (split($0, part, /,?",?/) < 3)
		next
	key = part[1] SUBSEP part[2]
	if (!(key in count) && part[1] ~ /\//)
		points[++nr_points] = key
	insert(key, substr(part[3], index(part[3], ",") + 1) + 0)
	next
}

FNR == 1 {
	print ""
	line("Median (lowest-highest)", "", "weir", "Beside", "", "Ratio", "Target")
}

split($0, row, /[ \t]*[|][ \t]*/) == 5 && (row[1], "weir") in count {
	ours = row[1] SUBSEP "weir"
	nr_peers = split(row[5], peers, " ")
	for (p = 1; p <= nr_peers; p++) {
		who = peers[p]
		sub(/[<>].*/, "", who)
		theirs = row[1] SUBSEP who
		if (!(theirs in count)) {
			line(p == 1 ? row[2] : "", p == 1 ? row[3] : "", p == 1 ? spread(ours) : "",
			     who, "no result")
			continue
		}
		ratio = median(theirs) ? median(ours) / median(theirs) : 0
		line(p == 1 ? row[2] : "", p == 1 ? row[3] : "", p == 1 ? spread(ours) : "", who,
		     spread(theirs), sprintf("%.2f", ratio),
		     verdict(ratio, substr(peers[p], length(who) + 1)))
	}
}

END {
	for (p = 1; p <= nr_points; p++) {
		split(points[p], part, "/|" SUBSEP)
		print part[3], median(points[p]) >(plots "/" part[2] "." part[4])
	}
}
