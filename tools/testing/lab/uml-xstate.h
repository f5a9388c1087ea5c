/* SPDX-License-Identifier: GPL-2.0 */
/*
 * make-source adds this to User-Mode Linux. UML 6.12 keeps 2,696 bytes of a process's
 * FPU state, but the host takes only a whole state back, which is larger on a CPU with
 * AMX. The host cuts a longer buffer down to its own size, so this pads with zeroes.
 */
#include <string.h>

static long set_whole_xstate(int pid, const struct iovec *state)
{
	static char whole[65536];
	struct iovec padded = { whole, sizeof(whole) };

	memcpy(whole, state->iov_base, state->iov_len);
	return ptrace(PTRACE_SETREGSET, pid, NT_X86_XSTATE, &padded);
}
