// SPDX-License-Identifier: GPL-2.0
/* The function as the bus sees it: configuration space, BARs and resets. */
#include <err.h>
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <stdlib.h>

#include "emu.h"

#define EMU_HCA_BAR_SIZE	0x800000
#define EMU_ETH_BAR_SIZE	0x4000
#define EMU_MSIX_TABLE		0x2000
#define EMU_MSIX_PBA		0x3000
/* Capabilities */
#define EMU_CAP_MSIX		0x40
#define EMU_CAP_EXPRESS		0x60
#define EMU_CLASS_ETHERNET	0x0200
#define EMU_BAR(n)		(PCI_BASE_ADDRESS_0 + 4 * (n))

static_assert(WEIR_DB_PAGE(WEIR_NR_OWNERS) <= EMU_HCA_BAR_SIZE);

/* Every other byte is 0, and stays so. */
static const struct emu_field {
	u32 offset;
	u32 size;
	u64 value;
	u64 writable;
} fields[] = {
	{ PCI_VENDOR_ID, 2, WEIR_PCI_VENDOR, 0 },
	{ PCI_DEVICE_ID, 2, WEIR_PCI_DEVICE, 0 },
	{ PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE },
	{ PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0 },
	{ PCI_REVISION_ID, 1, WEIR_VERSION_MAJOR, 0 },
	{ PCI_CLASS_DEVICE, 2, EMU_CLASS_ETHERNET, 0 },
	{ PCI_CACHE_LINE_SIZE, 1, 0, 0xff },
	{ EMU_BAR(WEIR_PCI_HCA_BAR), 8, PCI_BASE_ADDRESS_MEM_TYPE_64, -(u64)EMU_HCA_BAR_SIZE },
	{ EMU_BAR(WEIR_PCI_ETH_BAR), 8, PCI_BASE_ADDRESS_MEM_TYPE_64, -(u64)EMU_ETH_BAR_SIZE },
	{ PCI_SUBSYSTEM_VENDOR_ID, 2, WEIR_PCI_VENDOR, 0 },
	{ PCI_SUBSYSTEM_ID, 2, WEIR_PCI_SUBSYSTEM, 0 },
	{ PCI_CAPABILITY_LIST, 1, EMU_CAP_MSIX, 0 },

	{ EMU_CAP_MSIX, 2, EMU_CAP_EXPRESS << 8 | PCI_CAP_ID_MSIX, 0 },
	{ EMU_CAP_MSIX + PCI_MSIX_FLAGS, 2, EMU_MSIX_ENTRIES - 1,
	  PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL },
	{ EMU_CAP_MSIX + PCI_MSIX_TABLE, 4, EMU_MSIX_TABLE | WEIR_PCI_ETH_BAR, 0 },
	{ EMU_CAP_MSIX + PCI_MSIX_PBA, 4, EMU_MSIX_PBA | WEIR_PCI_ETH_BAR, 0 },

	/* An endpoint, of version 2 */
	{ EMU_CAP_EXPRESS, 2, PCI_CAP_ID_EXP, 0 },
	{ EMU_CAP_EXPRESS + PCI_EXP_FLAGS, 2, 2, 0 },
	{ EMU_CAP_EXPRESS + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_RBER | PCI_EXP_DEVCAP_FLR, 0 },
	{ EMU_CAP_EXPRESS + PCI_EXP_DEVCTL, 2, 0, 0xffff },
	{ EMU_CAP_EXPRESS + PCI_EXP_LNKCAP, 4,
	  PCI_EXP_LNKCAP_SLS_2_5GB | PCI_EXP_LNKSTA_NLW_X1, 0 },
	{ EMU_CAP_EXPRESS + PCI_EXP_LNKCTL, 2, 0, PCI_EXP_LNKCTL_CCC },
	{ EMU_CAP_EXPRESS + PCI_EXP_LNKSTA, 2,
	  PCI_EXP_LNKSTA_CLS_2_5GB | PCI_EXP_LNKSTA_NLW_X1, 0 },
};

struct emu_function emu;
static u8 config[PCI_CFG_SPACE_EXP_SIZE], writable[PCI_CFG_SPACE_EXP_SIZE];

/* It leaves the mappings and the eventfds, which are the client's, and the counters. */
void emu_pci_reset(void)
{
	const struct emu_field *field;
	u32 i;

	for (field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		for (i = 0; i < field->size; i++) {
			config[field->offset + i] = field->value >> 8 * i;
			writable[field->offset + i] = field->writable >> 8 * i;
		}
	}
	emu.bus_master = false;
	weir_hca_write(emu.hca, WEIR_REG_CONTROL, 0);
	weir_hca_write(emu.hca, WEIR_REG_CMDQ_LO, 0);
	weir_hca_write(emu.hca, WEIR_REG_CMDQ_HI, 0);
	emu_ether_reset();
}

/* A reset keeps the tables that the engine has grown. This gives them back too. */
void emu_pci_power_on(void)
{
	const u8 *mac = emu.mac;
	const u8 guid[] = { mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5] };

	if (emu.hca)
		weir_hca_destroy(emu.hca);
	emu.hca = weir_hca_create(&emu.plat, get_unaligned_be64(guid),
				  EMU_MSIX_ENTRIES - WEIR_PCI_HCA_ENTRY(0));
	if (!emu.hca)
		errx(EXIT_FAILURE, "no memory for the device");
	emu_pci_reset();
}

u64 emu_pci_region_size(u32 region)
{
	switch (region) {
	case WEIR_PCI_HCA_BAR:
		return EMU_HCA_BAR_SIZE;
	case WEIR_PCI_ETH_BAR:
		return EMU_ETH_BAR_SIZE;
	case VFIO_PCI_CONFIG_REGION_INDEX:
		return sizeof(config);
	default:
		return 0;
	}
}

static void emu_config_write(u32 offset, const u8 *data, u32 len)
{
	for (; len--; offset++, data++)
		config[offset] = (config[offset] & ~writable[offset]) | (*data & writable[offset]);

	emu.bus_master = config[PCI_COMMAND] & PCI_COMMAND_MASTER;
	if (config[EMU_CAP_EXPRESS + PCI_EXP_DEVCTL + 1] << 8 & PCI_EXP_DEVCTL_BCR_FLR)
		emu_pci_reset();
}

/* A BAR takes one register or a pair. Like hardware, it has no way to refuse. */
static bool emu_bar_access_valid(u32 offset, u32 len)
{
	if ((len == 4 || len == 8) && !(offset % len))
		return true;
	emu_count(WEIR_PCI_CNT_BAD_ACCESSES);
	return false;
}

/* A private mapping of a file looks shared to us, until its first command is missing. */
static void emu_hca_write(u32 reg, u32 value)
{
	weir_hca_write(emu.hca, reg, value);
	if (reg == WEIR_REG_CMDQ_KICK && !weir_hca_nr_commands(emu.hca) &&
	    weir_hca_read(emu.hca, WEIR_REG_STATUS) == WEIR_STATUS_READY)
		emu_complain("the first command is not there; does the memory have share=on?");
}

/* For these two, the range is within the region. */
void emu_pci_read(u32 region, u32 offset, u8 *data, u32 len)
{
	if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
		memcpy(data, config + offset, len);
		return;
	}

	memset(data, 0, len);
	if (!emu_bar_access_valid(offset, len))
		return;
	for (; len; len -= 4, offset += 4, data += 4)
		put_unaligned_le32(region == WEIR_PCI_ETH_BAR ? emu_ether_read(offset) :
				   weir_hca_read(emu.hca, offset), data);
}

void emu_pci_write(u32 region, u32 offset, const u8 *data, u32 len)
{
	if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
		emu_config_write(offset, data, len);
		return;
	}

	if (!emu_bar_access_valid(offset, len))
		return;
	for (; len; len -= 4, offset += 4, data += 4) {
		u32 value = get_unaligned_le32(data);

		if (region == WEIR_PCI_ETH_BAR)
			emu_ether_write(offset, value);
		else if (offset < WEIR_DB_PAGE(0))
			emu_hca_write(offset, value);
		else
			weir_hca_doorbell(emu.hca, offset, value, false);
	}
}
