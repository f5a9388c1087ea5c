# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the test of installing needs both on the host and in its guest.

# prints TEXT CMD...: CMD succeeds, and its output has TEXT.
prints()
{
	local output

	output=$("${@:2}" 2>&1) || fail "$2 failed: $output"
	[[ $output == *"$1"* ]] || fail "no '$1' in: $output"
}
