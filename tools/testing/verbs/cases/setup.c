// SPDX-License-Identifier: GPL-2.0
/* What an administrator does, with each of its allocations failing. For root. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "test.h"

#define LINK		"faulty0"
#define ADDRESS		"10.78.0.1"

static int fd;

static const char *setting(const char *name)
{
	return CHECK(getenv(name));
}

static int load_module(void)
{
	return syscall(SYS_finit_module, fd, setting("PARAMETERS"), 0) ? errno : 0;
}

static void unload_module(void)
{
	CHECK_OK(syscall(SYS_delete_module, setting("MODULE"), O_NONBLOCK));
}

static int load_in_vain(void)
{
	return syscall(SYS_finit_module, fd, setting("BAD_PARAMETER"), 0) ? errno : 0;
}

/*
 * Linux warns if it lacks memory to read the file or to add the tracepoints. It does
 * both before it parses the parameters, so the faults begin a little after that.
 */
TEST(module, SCRIPTED | NO_HOSTS)
{
	fd = open(setting("MODULE_FILE"), O_RDONLY);
	CHECK(fd >= 0);
	inject_each_fault(&(struct fault_case) {
		.call = load_module, .undo = unload_module,
		.spared = count_faults(load_in_vain, EINVAL) + 20,
		.stride = options.long_run ? 0 : 8,
	});
}

static void open_netlink(void)
{
	fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_RDMA);
	CHECK(fd >= 0);
}

static void put_string(struct nlmsghdr *message, u16 type, const char *text)
{
	struct nlattr *attr = (void *)message + message->nlmsg_len;

	attr->nla_type = type;
	attr->nla_len = NLA_HDRLEN + strlen(text) + 1;
	memcpy(attr + 1, text, strlen(text) + 1);
	message->nlmsg_len += NLA_ALIGN(attr->nla_len);
}

/* As "rdma link add", less the many allocations of starting a program. */
static int add_link(void)
{
	struct {
		struct nlmsghdr header;
		union {
			struct nlmsgerr answer;
			u8 room[256];
		};
	} message = {
		.header = { NLMSG_HDRLEN, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_NEWLINK),
			    NLM_F_REQUEST | NLM_F_ACK },
	};

	put_string(&message.header, RDMA_NLDEV_ATTR_DEV_NAME, LINK);
	put_string(&message.header, RDMA_NLDEV_ATTR_LINK_TYPE, "weir");
	put_string(&message.header, RDMA_NLDEV_ATTR_NDEV_NAME, setting("INTERFACE"));
	if (send(fd, &message, message.header.nlmsg_len, 0) < 0)
		return errno;
	end_faults();
	if (recv(fd, &message, sizeof(message), 0) > 0)
		return -message.answer.error;
	/* The fault has taken the answer. */
	CHECK_EQ(errno, ENOBUFS);
	return 0;
}

static void delete_link(void)
{
	CHECK_OK(system("exec rdma link del " LINK));
}

static void no_link(void)
{
	CHECK(access("/sys/class/infiniband/" LINK, F_OK));
}

/* Weir's own allocations come first. Most of the rest are for files in sysfs. */
TEST(link, SCRIPTED | NO_HOSTS)
{
	inject_each_fault(&(struct fault_case) {
		.call = add_link, .undo = delete_link, .recover = no_link, .prepare = open_netlink,
		/* For want of a netlink message, or of a socket. */
		.errors = { ENOBUFS, ENFILE },
		.head = options.long_run ? 300 : 0, .stride = options.long_run ? 50 : 1500,
	});
}

static struct ifreq alias;

static void open_alias(void)
{
	char name[IF_NAMESIZE];

	fd = socket(AF_INET, SOCK_DGRAM, 0);
	CHECK(fd >= 0 && if_indextoname(near.gid.ndev_ifindex, name));
	snprintf(alias.ifr_name, sizeof(alias.ifr_name), "%.13s:1", name);
}

/* Makes the address the near one, if it has a GID. */
static bool find_gid(void)
{
	union ibv_gid gid = parse_gid("::ffff:" ADDRESS);
	struct ibv_gid_entry entry;

	for (u32 i = 0; i < 16; i++) {
		if (!ibv_query_gid_ex(near.ctx, PORT, i, &entry, 0) &&
		    !memcmp(&entry.gid, &gid, sizeof(gid))) {
			near.gid = entry;
			return true;
		}
	}
	return false;
}

/* A worker adds the GID. */
static int add_address(void)
{
	struct sockaddr_in address = { AF_INET, 0, { inet_addr(ADDRESS) } };

	memcpy(&alias.ifr_addr, &address, sizeof(address));
	CHECK_OK(ioctl(fd, SIOCSIFADDR, &alias));
	WAIT_UNTIL(find_gid() || fault_has_come());
	end_faults();
	settle();
	return find_gid() ? 0 : ENOMEM;
}

static void remove_address(void)
{
	alias.ifr_flags = 0;
	CHECK_OK(ioctl(fd, SIOCSIFFLAGS, &alias));
	WAIT_UNTIL(!find_gid());
}

static void use_address(void)
{
	struct end *e = new_end(&near);

	set_peer(e, e);
	bring_up(e);
	exchange(e, 8);
	close_end(e);
	remove_address();
}

TEST(address, SCRIPTED)
{
	inject_each_fault(&(struct fault_case) {
		.call = add_address, .undo = use_address, .recover = remove_address,
		.prepare = open_alias, .workers = true,
	});
}
