# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Test cases in shell, reported as TAP.
#
# A case is a command that runs in a subshell under "set -e", so any command in
# it that fails, fails the case. Bash suspends that inside a condition and left
# of || or &&: never call "check" or "strictly" there.

TAP_SKIP=77
# A limit that only catches a hang is this many times as long on a slow kernel.
SLOWER=${WEIR_SLOWER:-1}
tap_count=0
tap_failures=0
tap_deferred=()

fail()
{
	echo "$*" >&2
	exit 1
}

skip()
{
	echo "$*"
	exit "$TAP_SKIP"
}

# defer CMD...: run CMD when the case ends, however it ends, latest first.
# Outside any case, that is at "finish".
defer()
{
	tap_deferred=("${*@Q}" "${tap_deferred[@]}")
}

tap_report_errors()
{
	set -eE -o pipefail
	shopt -s inherit_errexit
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $?: $BASH_COMMAND" >&2' ERR
}

# Exits with status $1, or with 1 if a deferred command fails.
tap_unwind()
{
	local status=$1 command

	set +e
	trap - ERR
	for command in "${tap_deferred[@]}"; do
		(
			tap_report_errors
			eval "$command"
		)
		# shellcheck disable=SC2181 # a condition would suspend "set -e"
		(($? == 0)) || status=1
	done
	exit "$status"
}

# strictly CMD...: run CMD as a case is run, and report nothing.
strictly()
(
	tap_deferred=()
	trap 'tap_unwind $?' EXIT
	tap_report_errors
	"$@"
)

# check NAME CMD...: run CMD as a case. Its output becomes TAP comments.
check()
{
	local name=$1 log=${TAP_LOG:-/tmp/tap-$$} status lines

	shift
	strictly "$@" >"$log" 2>&1
	status=$?
	mapfile -t lines <"$log"
	tap_count=$((tap_count + 1))
	if ((status == TAP_SKIP)); then
		echo "ok $tap_count $name # SKIP ${lines[*]}"
		return 0
	fi
	if ((status)); then
		tap_failures=$((tap_failures + 1))
		printf 'not '
	fi
	echo "ok $tap_count $name"
	((${#lines[@]} == 0)) || printf '#   %s\n' "${lines[@]}"
	return "$status"
}

# prepare CMD...: a step that the cases after it need. It runs in this shell, so
# what it defers lasts until "finish". If it fails, the test ends with no plan.
prepare()
{
	tap_report_errors
	"$@"
	set +eE
	trap - ERR
}

tap_unwind_all()
{
	tap_deferred=("$@")
	exit 0
}

# Undo what was prepared, print the plan, and exit.
finish()
{
	((${#tap_deferred[@]} == 0)) ||
		check "everything comes down again" tap_unwind_all "${tap_deferred[@]}"
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# expect WHAT VALUE OPERATOR VALUE, with an operator of test(1).
expect()
{
	test "$2" "$3" "$4" || fail "$1: got '$2', expected $3 '$4'"
}

# says OUTPUT REGEX
says()
{
	[[ $1 =~ $2 ]] || fail "no '$2' in: $1"
}

# prints TEXT CMD...: CMD succeeds, and its output has TEXT.
prints()
{
	local output

	output=$("${@:2}" 2>&1) || fail "${*:2} failed: $output"
	[[ $output == *"$1"* ]] || fail "no '$1' in: $output"
}

# eventually CMD...: wait for CMD to succeed. The limit only catches a hang.
eventually()
{
	local patience=$((60 * SLOWER)) start=$SECONDS

	until "$@"; do
		((SECONDS - start < patience)) || fail "still not true after $patience s: $*"
		sleep 0.2
	done
}

# Unlike "!", this fails a case.
not()
{
	! "$@"
}
