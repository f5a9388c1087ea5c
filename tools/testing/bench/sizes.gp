# SPDX-License-Identifier: GPL-2.0
# Bandwidth and latency against message size, from the files of table.awk.
set terminal svg size 640, 400 background "white" font "sans,13"
set logscale xy
set grid
set key top left
set xrange [48:1400000]
set xlabel "Message size, bytes"
set xtics ("64" 64, "256" 256, "1K" 1024, "4K" 4096, "16K" 16384, "64K" 65536, \
	"256K" 262144, "1M" 1048576)
set style data linespoints

set output "bandwidth.svg"
set title "WRITE across a veth pair, on User-Mode Linux"
set ylabel "MiB/s"
plot for [who in "weir rxe siw tcp"] "bandwidth.".who title who linewidth 2

set output "latency.svg"
set title "SEND across a veth pair, on User-Mode Linux"
set ylabel "Half a round trip, microseconds"
plot for [who in "weir rxe siw"] "latency.".who title who linewidth 2
