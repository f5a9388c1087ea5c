// SPDX-License-Identifier: GPL-2.0
/* Interrupts. The client keeps the MSI-X table, and gives an eventfd for each entry. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "emu.h"

static int eventfds[EMU_MSIX_ENTRIES];
/* A bit for each entry */
static u64 assigned, raised;

/* The entry takes @fd, or has none if that is negative. */
void emu_msix_assign(u32 entry, int fd)
{
	if (assigned & BIT_ULL(entry))
		close(eventfds[entry]);
	assigned &= ~BIT_ULL(entry);
	if (fd < 0)
		return;

	fcntl(fd, F_SETFL, O_NONBLOCK);
	eventfds[entry] = fd;
	assigned |= BIT_ULL(entry);
}

void emu_msix_raise(u32 entry)
{
	raised |= BIT_ULL(entry);
}

void weir_plat_interrupt(struct weir_plat *plat, u32 vector)
{
	emu_msix_raise(WEIR_PCI_HCA_ENTRY(vector));
}

/*
 * One interrupt stands for all that were raised on its entry since the last call. It
 * is a write to memory, which only a bus master can make.
 */
void emu_msix_flush(void)
{
	for (raised &= emu.bus_master ? assigned : 0; raised; raised &= raised - 1) {
		int entry = __builtin_ctzll(raised);

		if (eventfd_write(eventfds[entry], 1))
			emu_complain("cannot signal MSI-X entry %d: %m", entry);
		else
			emu_count(WEIR_PCI_CNT_INTERRUPTS);
	}
}
