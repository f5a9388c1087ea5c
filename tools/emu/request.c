// SPDX-License-Identifier: GPL-2.0
/* The commands of vfio-user. Each returns 0 or a negative errno. */
#include <errno.h>
#include <json.h>
#include <linux/vfio.h>
#include <stdio.h>

#include "emu.h"

#define EMU_PROTOCOL_MAJOR	0
#define EMU_PROTOCOL_MINOR	1
/* Firmware and frame buffers are less than this. */
#define EMU_LEAST_RAM		(64 << 20)

enum emu_command {
	EMU_VERSION		= 1,
	EMU_DMA_MAP		= 2,
	EMU_DMA_UNMAP		= 3,
	EMU_GET_INFO		= 4,
	EMU_GET_REGION_INFO	= 5,
	EMU_GET_IRQ_INFO	= 7,
	EMU_SET_IRQS		= 8,
	EMU_REGION_READ		= 9,
	EMU_REGION_WRITE	= 10,
	EMU_RESET		= 13,
};

struct emu_version {
	u16 major;
	u16 minor;
	char json[];
};

struct emu_dma_map {
	u32 argsz;
	u32 flags;		/* VFIO_DMA_MAP_FLAG_* */
	u64 offset;
	u64 iova;
	u64 size;
};

struct emu_access {
	u64 offset;
	u32 region;
	u32 count;
	u8 data[];
};

#define EMU_INFO_SIZE		offsetof(struct vfio_device_info, cap_offset)

static bool greeted;

/* The client's JSON, which may be left out, or NULL if that is no object. */
static struct json_object *emu_version_parse(const char *json, u32 len)
{
	struct json_tokener *tokener;
	struct json_object *root;

	if (!len)
		return json_object_new_object();
	if (json[len - 1])
		return NULL;

	tokener = json_tokener_new();
	if (!tokener)
		return NULL;
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	root = json_tokener_parse_ex(tokener, json, len);
	json_tokener_free(tokener);
	if (json_object_is_type(root, json_type_object))
		return root;
	json_object_put(root);
	return NULL;
}

/*
 * The reply may name only what the client has. We send no descriptors and no
 * commands, so none of its values binds us.
 */
static u32 emu_version_reply(char *json, const struct json_object *theirs)
{
	static const struct {
		const char *name;
		int value;
	} limits[] = {
		{ "max_msg_fds", EMU_MAX_FDS },
		{ "max_data_xfer_size", EMU_MAX_DATA },
		{ "pgsizes", WEIR_PAGE_SIZE },
	};
	struct json_object *root = json_object_new_object(), *ours = json_object_new_object();
	u32 i;

	json_object_object_add(root, "capabilities", ours);
	for (i = 0; i < ARRAY_SIZE(limits); i++)
		if (json_object_object_get_ex(theirs, limits[i].name, NULL))
			json_object_object_add(ours, limits[i].name,
					       json_object_new_int(limits[i].value));
	i = snprintf(json, EMU_MAX_DATA, "%s", json_object_to_json_string(root));
	json_object_put(root);
	return i + 1;
}

static int emu_version(struct emu_request *req)
{
	struct emu_version *version = (void *)req->body;
	struct json_object *root, *theirs = NULL;

	if (version->major != EMU_PROTOCOL_MAJOR)
		return -EPROTONOSUPPORT;

	root = emu_version_parse(version->json, req->len - sizeof(*version));
	greeted = root && (!json_object_object_get_ex(root, "capabilities", &theirs) ||
			   json_object_is_type(theirs, json_type_object));
	if (greeted) {
		version->minor = min(version->minor, EMU_PROTOCOL_MINOR);
		req->len = sizeof(*version) + emu_version_reply(version->json, theirs);
	}
	json_object_put(root);
	return greeted ? 0 : -EBADMSG;
}

static bool emu_range_valid(u64 iova, u64 size)
{
	return size && !((iova | size) % WEIR_PAGE_SIZE) && size - 1 <= ~iova;
}

static int emu_dma_map(struct emu_request *req)
{
	const struct emu_dma_map *map = (void *)req->body;
	bool writable = map->flags & VFIO_DMA_MAP_FLAG_WRITE;

	req->len = 0;
	if (!emu_range_valid(map->iova, map->size) || map->offset % WEIR_PAGE_SIZE ||
	    req->nr_fds > 1)
		return -EINVAL;
	if (!req->nr_fds && writable && map->size >= EMU_LEAST_RAM)
		emu_complain("the guest's memory is not shared; use memory-backend-memfd,share=on");
	return emu_memory_map(map->iova, map->size, writable, req->nr_fds ? req->fds[0] : -1,
			      map->offset);
}

static int emu_dma_unmap(struct emu_request *req)
{
	const struct vfio_iommu_type1_dma_unmap *unmap = (void *)req->body;

	req->len = sizeof(*unmap);
	if (unmap->flags == VFIO_DMA_UNMAP_FLAG_ALL)
		emu_memory_unmap(0, ~0ULL);
	else if (unmap->flags)
		return -EOPNOTSUPP;
	else if (emu_range_valid(unmap->iova, unmap->size))
		emu_memory_unmap(unmap->iova, unmap->iova + unmap->size - 1);
	else
		return -EINVAL;
	return 0;
}

static int emu_get_info(struct emu_request *req)
{
	*(struct vfio_device_info *)req->body = (struct vfio_device_info) {
		.argsz = EMU_INFO_SIZE,
		.flags = VFIO_DEVICE_FLAGS_PCI | VFIO_DEVICE_FLAGS_RESET,
		.num_regions = VFIO_PCI_NUM_REGIONS,
		.num_irqs = VFIO_PCI_NUM_IRQS,
	};
	req->len = EMU_INFO_SIZE;
	return 0;
}

static int emu_get_region_info(struct emu_request *req)
{
	struct vfio_region_info *info = (void *)req->body;
	u32 index = info->index;

	if (index >= VFIO_PCI_NUM_REGIONS)
		return -EINVAL;

	*info = (struct vfio_region_info) {
		.argsz = sizeof(*info),
		.index = index,
		.size = emu_pci_region_size(index),
	};
	if (info->size)
		info->flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
	req->len = sizeof(*info);
	return 0;
}

/* QEMU warns unless there is a line for errors, though we never signal it. */
static u32 emu_irq_count(u32 index)
{
	return index == VFIO_PCI_MSIX_IRQ_INDEX ? EMU_MSIX_ENTRIES :
						  index == VFIO_PCI_ERR_IRQ_INDEX;
}

static int emu_get_irq_info(struct emu_request *req)
{
	struct vfio_irq_info *info = (void *)req->body;

	if (info->index >= VFIO_PCI_NUM_IRQS)
		return -EINVAL;

	info->argsz = sizeof(*info);
	info->flags = VFIO_IRQ_INFO_EVENTFD;
	info->count = emu_irq_count(info->index);
	req->len = sizeof(*info);
	return 0;
}

static void emu_irqs_disable(void)
{
	u32 entry;

	for (entry = 0; entry < EMU_MSIX_ENTRIES; entry++)
		emu_msix_assign(entry, -1);
}

static int emu_set_irqs(struct emu_request *req)
{
	const struct vfio_irq_set *set = (void *)req->body;
	bool disable = set->flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE) &&
		       !set->count;
	u32 i;

	req->len = 0;
	if (!disable && set->flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD))
		return -EOPNOTSUPP;
	if (set->index >= VFIO_PCI_NUM_IRQS || (req->nr_fds && req->nr_fds != set->count) ||
	    (u64)set->start + set->count > emu_irq_count(set->index))
		return -EINVAL;
	if (set->index != VFIO_PCI_MSIX_IRQ_INDEX)
		return 0;

	if (disable)
		emu_irqs_disable();
	for (i = 0; i < set->count; i++)
		emu_msix_assign(set->start + i, req->nr_fds ? req->fds[i] : -1);
	req->nr_fds = 0;
	return 0;
}

static bool emu_access_valid(const struct emu_access *access)
{
	u64 size = emu_pci_region_size(access->region);

	return access->count <= EMU_MAX_DATA && access->offset < size &&
	       access->count <= size - access->offset;
}

static int emu_region_read(struct emu_request *req)
{
	struct emu_access *access = (void *)req->body;

	if (!emu_access_valid(access))
		return -EINVAL;
	emu_pci_read(access->region, access->offset, access->data, access->count);
	req->len = sizeof(*access) + access->count;
	return 0;
}

static int emu_region_write(struct emu_request *req)
{
	const struct emu_access *access = (void *)req->body;

	if (!emu_access_valid(access) || req->len != sizeof(*access) + access->count)
		return -EINVAL;
	emu_pci_write(access->region, access->offset, access->data, access->count);
	req->len = sizeof(*access);
	return 0;
}

static int emu_reset(struct emu_request *req)
{
	emu_pci_reset();
	req->len = 0;
	return 0;
}

static const struct {
	int (*answer)(struct emu_request *req);
	u32 least;		/* bytes in the body */
} commands[] = {
	[EMU_VERSION]		= { emu_version, sizeof(struct emu_version) },
	[EMU_DMA_MAP]		= { emu_dma_map, sizeof(struct emu_dma_map) },
	[EMU_DMA_UNMAP]		= { emu_dma_unmap, sizeof(struct vfio_iommu_type1_dma_unmap) },
	[EMU_GET_INFO]		= { emu_get_info, EMU_INFO_SIZE },
	[EMU_GET_REGION_INFO]	= { emu_get_region_info, sizeof(struct vfio_region_info) },
	[EMU_GET_IRQ_INFO]	= { emu_get_irq_info, sizeof(struct vfio_irq_info) },
	[EMU_SET_IRQS]		= { emu_set_irqs, sizeof(struct vfio_irq_set) },
	[EMU_REGION_READ]	= { emu_region_read, sizeof(struct emu_access) },
	[EMU_REGION_WRITE]	= { emu_region_write, sizeof(struct emu_access) },
	[EMU_RESET]		= { emu_reset, 0 },
};

/* On success, the body and its length are the reply's. */
int emu_request_answer(struct emu_request *req)
{
	if (req->command >= ARRAY_SIZE(commands) || !commands[req->command].answer)
		return -EOPNOTSUPP;
	/* The version comes first, and once. */
	if (req->command == EMU_VERSION ? greeted : !greeted)
		return -EPROTO;
	if (req->len < commands[req->command].least)
		return -EBADMSG;
	return commands[req->command].answer(req);
}

/* The next client finds the function as after power-on. */
void emu_request_forget_client(void)
{
	emu_pci_power_on();
	emu_memory_unmap(0, ~0ULL);
	emu_irqs_disable();
	greeted = false;
}
