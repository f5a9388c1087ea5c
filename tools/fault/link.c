// SPDX-License-Identifier: GPL-2.0
/* The driver's methods, called directly, so that no provider need be installed. */
#include <errno.h>
#include <fcntl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "fault.h"

/* Returns 0 or an errno. */
static int call(int fd, __u16 object, __u16 method, const struct ib_uverbs_attr *attrs,
		__u16 count)
{
	size_t size = sizeof(struct ib_uverbs_ioctl_hdr) + count * sizeof(*attrs);
	struct ib_uverbs_ioctl_hdr *hdr = calloc(1, size);
	int error;

	if (!hdr)
		err(EXIT_FAILURE, "cannot ask the driver");
	hdr->length = size;
	hdr->object_id = object;
	hdr->method_id = method;
	hdr->driver_id = WEIR_DRIVER_ID;
	for (; hdr->num_attrs < count; hdr->num_attrs++)
		hdr->attrs[hdr->num_attrs] = attrs[hdr->num_attrs];
	error = ioctl(fd, RDMA_VERBS_IOCTL, hdr) ? errno : 0;
	free(hdr);
	return error;
}

/* Returns 0 or an errno. @faults is one to add, room for the list, or NULL. */
int link_call(int fd, enum weir_ib_fault_methods method, struct weir_ib_fault *faults)
{
	const __u32 scope = WEIR_IB_SCOPE_LINK;
	struct ib_uverbs_attr attrs[] = {
		{
			.attr_id = WEIR_IB_ATTR_FAULT_SCOPE,
			.len = sizeof(scope),
		}, {
			.attr_id = WEIR_IB_ATTR_FAULT,
			.len = sizeof(*faults),
			.data = (uintptr_t)faults,
		},
	};

	memcpy(&attrs[0].data, &scope, sizeof(scope));
	if (method == WEIR_IB_METHOD_FAULT_LIST)
		attrs[1].len *= WEIR_MAX_FAULTS;
	return call(fd, WEIR_IB_OBJECT_FAULT, method, attrs, faults ? 2 : 1);
}

int link_open(const char *name)
{
	char *path = find_device_file(name);
	int fd, error;

	fd = open(path, O_RDWR);
	if (fd < 0)
		err(EXIT_FAILURE, "%s: cannot open %s", name, path);
	free(path);
	/* The kernel refuses a call that names another driver. */
	error = call(fd, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_GET_CONTEXT, NULL, 0);
	if (error == EINVAL)
		errx(EXIT_FAILURE, "'%s' is not a weir link", name);
	if (error)
		errx(EXIT_FAILURE, "%s: cannot get a context: %s", name, strerror(error));
	return fd;
}
