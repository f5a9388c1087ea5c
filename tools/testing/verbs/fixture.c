// SPDX-License-Identifier: GPL-2.0
/* Contexts, and the objects that most cases need. The end of the process frees them. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>

#include "test.h"

#define UD_OPS	(IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPS	(UD_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM | \
		 IBV_QP_EX_WITH_SEND_WITH_INV | IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW)
#define RC_OPS	(UC_OPS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | \
		 IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_WRITE | \
		 IBV_QP_EX_WITH_FLUSH)

/* ib_core answers from a cache that is this old at most. */
#define COUNTER_LIFESPAN_US	25000

struct host near, far;
const struct service connected[] = { { "rc", IBV_QPT_RC }, { "uc", IBV_QPT_UC } };
const struct memory memories[] = { { "pinned" }, { "paged", IBV_ACCESS_ON_DEMAND } };

bool is_ipv4(const union ibv_gid *gid)
{
	return IN6_IS_ADDR_V4MAPPED(gid->raw);
}

bool is_link_local(const union ibv_gid *gid)
{
	return IN6_IS_ADDR_LINKLOCAL(gid->raw);
}

static void choose_gid(struct host *host, bool ipv4)
{
	for (u32 i = 0; i < 16; i++)
		if (!ibv_query_gid_ex(host->ctx, PORT, i, &host->gid, 0) &&
		    is_ipv4(&host->gid.gid) == ipv4 && !is_link_local(&host->gid.gid))
			return;
	FAIL("%s has no IPv%d address", host->ctx->device->name, ipv4 ? 4 : 6);
}

static void open_host(struct host *host)
{
	host->ctx = CHECK(ibv_open_device(host->device));
	host->pd = CHECK(ibv_alloc_pd(host->ctx));
	choose_gid(host, true);
}

void open_hosts(void)
{
	open_host(&near);
	open_host(&far);
}

void use_ipv6(void)
{
	choose_gid(&near, false);
	choose_gid(&far, false);
}

union ibv_gid parse_gid(const char *text)
{
	union ibv_gid gid;

	CHECK_EQ(inet_pton(AF_INET6, text, gid.raw), 1);
	return gid;
}

struct ibv_device_attr limits(void)
{
	struct ibv_device_attr attr;

	CHECK_OK(ibv_query_device(near.ctx, &attr));
	return attr;
}

bool on_pci(const struct host *host)
{
	char path[IBV_SYSFS_PATH_MAX + 64];

	snprintf(path, sizeof(path), "%s/device/msi_irqs", host->ctx->device->ibdev_path);
	return !access(path, F_OK);
}

u64 counter(const struct host *host, const char *name)
{
	char path[IBV_SYSFS_PATH_MAX + 64];

	snprintf(path, sizeof(path), "%s/ports/%d/hw_counters/%s",
		 host->ctx->device->ibdev_path, PORT, name);
	usleep(COUNTER_LIFESPAN_US);
	return read_number(path, "");
}

/* What ib_core and the devices themselves say that they hold. */
char *resource_counts(void)
{
	FILE *tool;
	char *text = NULL;
	size_t size;

	usleep(COUNTER_LIFESPAN_US);
	tool = CHECK(popen("rdma resource && grep '' /sys/class/infiniband/*/ports/1/*/active_*",
			   "r"));
	CHECK(getdelim(&text, &size, 0, tool) > 0);
	CHECK_OK(pclose(tool));
	return text;
}

struct ibv_ah_attr path_to(const struct host *host, const union ibv_gid *gid)
{
	return (struct ibv_ah_attr) {
		.grh = { .dgid = *gid, .sgid_index = host->gid.gid_index, .hop_limit = 1 },
		.is_global = 1,
		.port_num = PORT,
	};
}

struct ibv_cq *new_cq(struct host *host, int entries)
{
	return CHECK(ibv_create_cq(host->ctx, entries, NULL, NULL, 0));
}

struct ibv_mr *new_mr(struct ibv_pd *pd, size_t length, int access)
{
	return CHECK(ibv_reg_mr(pd, map_pages(length), length, access));
}

struct ibv_mr *new_paged_mr(struct host *host, void *addr, size_t length)
{
	return CHECK(ibv_reg_mr(host->pd, addr, length, FULL_ACCESS | IBV_ACCESS_ON_DEMAND));
}

int advise(const struct ibv_mr *mr, enum ibv_advise_mr_advice advice, u32 flags, u32 length)
{
	struct ibv_sge sge = sge_of(mr, 0, length);

	return ibv_advise_mr(mr->pd, advice, flags, &sge, 1);
}

struct ibv_srq *new_srq(struct host *host, u32 depth)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = depth, .max_sge = 1 } };

	return CHECK(ibv_create_srq(host->pd, &init));
}

/* These three may be refused. With an @fd of -1, no other process can share the domain. */
struct ibv_xrcd *open_xrcd(struct host *host, int fd)
{
	struct ibv_xrcd_init_attr init = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, fd, O_CREAT
	};

	return ibv_open_xrcd(host->ctx, &init);
}

struct ibv_srq *create_xrc_srq(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { 16, 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = xrcd,
		.cq = cq,
	};

	return ibv_create_srq_ex(xrcd->context, &init);
}

struct ibv_qp *create_xrc_target(struct ibv_xrcd *xrcd)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV, .comp_mask = IBV_QP_INIT_ATTR_XRCD, .xrcd = xrcd,
	};

	return ibv_create_qp_ex(xrcd->context, &init);
}

struct end *open_end(struct host *host, struct end_init params)
{
	struct weirdv_qp_init_attr dv = { .create_flags = params.cross };
	struct end *e = CHECK(calloc(1, sizeof(*e)));
	u32 depth = params.depth ?: 16;
	struct ibv_qp_init_attr_ex init = {
		.send_cq = params.send_cq ?: new_cq(host, 2 * depth),
		.recv_cq = params.recv_cq ?: new_cq(host, 2 * depth),
		.srq = params.srq,
		.cap = { depth, depth, params.cap.max_send_sge ?: 1, params.cap.max_recv_sge ?: 1,
			 params.cap.max_inline_data },
		.qp_type = params.type ?: IBV_QPT_RC,
		.sq_sig_all = params.signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = params.pd ?: host->pd,
		.send_ops_flags = params.type == IBV_QPT_UD ? UD_OPS :
				  params.type == IBV_QPT_UC ? UC_OPS : RC_OPS,
	};

	e->host = host;
	e->qp = CHECK(params.cross ? weirdv_create_qp(host->ctx, &init, &dv) :
				     ibv_create_qp_ex(host->ctx, &init));
	memcpy(&e->rings, last_request(), sizeof(e->rings));
	e->serial = ((const struct weir_ib_create_qp_resp *)last_response())->serial;
	e->qpx = CHECK(ibv_qp_to_qp_ex(e->qp));
	e->cap = init.cap;
	e->attr = usual_qp_attr();
	e->scq = init.send_cq;
	e->rcq = init.recv_cq;
	e->mr = new_mr(init.pd, params.size ?: BUF_SIZE, FULL_ACCESS | params.access);
	e->buf = e->mr->addr;
	return e;
}

/* For an end that has CQs of its own. */
void close_end(struct end *e)
{
	size_t size = e->mr->length;

	CHECK_OK(ibv_destroy_qp(e->qp));
	CHECK_OK(ibv_destroy_cq(e->scq));
	CHECK_OK(ibv_destroy_cq(e->rcq));
	CHECK_OK(ibv_dereg_mr(e->mr));
	if (e->ah)
		CHECK_OK(ibv_destroy_ah(e->ah));
	munmap(e->buf, size);
	free(e);
}

void set_peer(struct end *e, struct end *peer)
{
	e->peer = peer;
	e->attr.dest_qp_num = peer->qp->qp_num;
	e->attr.ah_attr = path_to(e->host, &peer->host->gid.gid);
	if (e->qp->qp_type == IBV_QPT_UD)
		e->ah = CHECK(ibv_create_ah(e->qp->pd, &e->attr.ah_attr));
}

void set_peer_group(struct end *e, const union ibv_gid *group)
{
	struct ibv_ah_attr path = path_to(e->host, group);

	e->ah = CHECK(ibv_create_ah(e->qp->pd, &path));
	e->attr.dest_qp_num = WEIR_MULTICAST_QP;
}

void move(struct end *e, enum ibv_qp_state state)
{
	CHECK_OK(qp_move(e->qp, &e->attr, state));
}

/* From any state to RTS, through RESET. */
void bring_up(struct end *e)
{
	if (e->qp->state != IBV_QPS_RESET)
		move(e, IBV_QPS_RESET);
	CHECK_OK(qp_bring_up(e->qp, &e->attr, IBV_QPS_RTS));
}

struct end *connect_ends(struct end *a, struct end *b)
{
	set_peer(a, b);
	set_peer(b, a);
	bring_up(a);
	bring_up(b);
	return a;
}

struct end *open_pair(struct end_init params)
{
	return connect_ends(open_end(&near, params), open_end(&far, params));
}

struct ibv_qp_attr query(struct end *e)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_OK(ibv_query_qp(e->qp, &attr, IBV_QP_STATE, &init));
	return attr;
}

bool readable(int fd, int msecs)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, msecs) == 1;
}

/* The next event must be this one. @object is a QP, CQ or SRQ, or NULL. */
void expect_event(struct host *host, enum ibv_event_type type, const void *object)
{
	struct ibv_async_event event;

	WAIT_UNTIL(readable(host->ctx->async_fd, 1000));
	CHECK_OK(ibv_get_async_event(host->ctx, &event));
	if (event.event_type != type)
		FAIL("the event is '%s', not '%s'", ibv_event_type_str(event.event_type),
		     ibv_event_type_str(type));
	CHECK(!object || event.element.qp == object);
	ibv_ack_async_event(&event);
}

void expect_no_event(struct host *host)
{
	struct ibv_async_event event;

	settle();
	if (readable(host->ctx->async_fd, 0) && !ibv_get_async_event(host->ctx, &event))
		FAIL("there is an event: %s", ibv_event_type_str(event.event_type));
}
