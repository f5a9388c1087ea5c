// SPDX-License-Identifier: GPL-2.0
/*
 * From a link's name to its device file. Netlink is asked, and not sysfs, since the kernel then
 * loads ib_uverbs. On recent kernels a driver does not bring that module in.
 */
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fault.h"

struct search {
	const char *name;
	bool found;
	__u32 index;
	char *path;
};

static struct nlattr *attr_of(struct nl_msg *msg, enum rdma_nldev_attr type)
{
	return nlmsg_find_attr(nlmsg_hdr(msg), 0, type);
}

/* "rdma link show" follows a device's name with its port. */
static bool names_device(const char *link, const char *device)
{
	size_t len = strlen(device);

	return !strncmp(link, device, len) && (!link[len] || !strcmp(link + len, "/1"));
}

static int take_device(struct nl_msg *msg, void *arg)
{
	struct nlattr *index = attr_of(msg, RDMA_NLDEV_ATTR_DEV_INDEX);
	struct nlattr *name = attr_of(msg, RDMA_NLDEV_ATTR_DEV_NAME);
	struct search *search = arg;

	if (index && name && names_device(search->name, nla_get_string(name))) {
		search->found = true;
		search->index = nla_get_u32(index);
	}
	return NL_OK;
}

static int take_chardev(struct nl_msg *msg, void *arg)
{
	struct nlattr *name = attr_of(msg, RDMA_NLDEV_ATTR_CHARDEV_NAME);
	struct search *search = arg;

	if (!name || asprintf(&search->path, "/dev/infiniband/%s", nla_get_string(name)) < 0)
		errx(EXIT_FAILURE, "%s: cannot get the name of its device file", search->name);
	return NL_OK;
}

static struct nl_msg *new_request(enum rdma_nldev_command command, int flags)
{
	struct nl_msg *msg = nlmsg_alloc_simple(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), flags);

	if (!msg)
		err(EXIT_FAILURE, "cannot ask the kernel");
	return msg;
}

/* Frees @request. @take gets each reply. Returns 0 or a negative error of libnl. */
static int exchange(struct nl_msg *request, nl_recvmsg_msg_cb_t take, struct search *search)
{
	struct nl_sock *sock = nl_socket_alloc();
	int error;

	if (!sock)
		err(EXIT_FAILURE, "cannot ask the kernel");
	nl_socket_disable_auto_ack(sock);
	error = nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, take, search) ?:
		nl_connect(sock, NETLINK_RDMA);
	if (!error)
		error = nl_send_auto(sock, request);
	if (error >= 0)
		error = nl_recvmsgs_default(sock);
	nl_socket_free(sock);
	nlmsg_free(request);
	return error;
}

/* The caller frees the result. */
char *find_device_file(const char *name)
{
	struct search search = { .name = name };
	struct nl_msg *request;
	int error;

	error = exchange(new_request(RDMA_NLDEV_CMD_GET, NLM_F_DUMP), take_device, &search);
	if (error)
		errx(EXIT_FAILURE, "cannot list the links: %s", nl_geterror(error));
	if (!search.found)
		errx(EXIT_FAILURE, "there is no link '%s'; \"rdma link show\" lists them", name);

	request = new_request(RDMA_NLDEV_CMD_GET_CHARDEV, 0);
	error = nla_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, search.index) ?:
		nla_put_string(request, RDMA_NLDEV_ATTR_CHARDEV_TYPE, "uverbs") ?:
		exchange(request, take_chardev, &search);
	if (error)
		errx(EXIT_FAILURE, "%s: ib_uverbs offers no device file: %s", name,
		     nl_geterror(error));
	return search.path;
}
