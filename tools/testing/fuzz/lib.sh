# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# What "run" and "coverage" share.

FUZZ=$TOP/tools/testing/fuzz
FUZZERS=(packets device vfio)
CORPORA=$WEIR_CACHE/fuzz
declare -A SHORT_RUNS=([packets]=3000 [device]=3000 [vfio]=1500)
# The time-out is of wall time, and only catches a hang.
FUZZ_OPTIONS=(-max_len=8192 -timeout=60 -reload=0 -print_funcs=0 -print_final_stats=1)
