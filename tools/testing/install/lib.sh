# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the test of installing needs both on the host and in its guest.
HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# manual NAME: the indented block after the comment ".. test: NAME".
manual()
{
	awk -v mark=".. test: $1" '$0 == mark { marked = 1; next }
		marked && /^    / { print substr($0, 5); found = 1; next }
		found && NF { exit }
		END { exit !found }' "$HERE/../../../Documentation/install.rst" ||
		fail "the manual has no block named $1"
}

# prints TEXT CMD...: CMD succeeds, and its output has TEXT.
prints()
{
	local output

	output=$("${@:2}" 2>&1) || fail "$2 failed: $output"
	[[ $output == *"$1"* ]] || fail "no '$1' in: $output"
}
