# SPDX-License-Identifier: GPL-2.0
# Goodput against loss and against the round trip, from the files of table.awk.
set terminal svg size 640, 400 background "white" font "sans,13"
set grid
set key below
set ylabel "Mbit/s"
set style data linespoints

set output "loss.svg"
set title "WRITE through 40 Mbit/s, with a round trip of 10 ms"
set xlabel "Loss in each direction, percent"
set yrange [0:40]
plot for [who in "weir rxe cubic bbr"] "loss.".who title who linewidth 2

set output "rtt.svg"
set title "WRITE through 400 Mbit/s"
set xlabel "Round trip, milliseconds"
set yrange [0:400]
plot for [who in "weir rxe cubic bbr"] "rtt.".who title who linewidth 2
