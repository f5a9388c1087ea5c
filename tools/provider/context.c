// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finding, opening and querying a device. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "weir.h"

struct weir_device_reply {
	struct ib_uverbs_ex_query_device_resp core;
	struct weir_ib_query_device_resp weir;
};

int weir_log_refusal(struct ibv_context *ibctx, int err, const char *func,
		     const char *fmt, ...)
{
	char why[160];
	va_list args;

	va_start(args, fmt);
	vsnprintf(why, sizeof(why), fmt, args);
	va_end(args);
	__verbs_log(verbs_get_ctx(ibctx), VERBS_LOG_ERR, "%s: %s: %s\n",
		    ibctx->device->name, func, why);
	return weir_result(err);
}

static int weir_query_device(struct ibv_context *ibctx,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t attr_size)
{
	struct ib_uverbs_ex_query_device_resp resp = {};
	size_t resp_size = sizeof(resp);
	int err;

	/* With no room for the clock, this needs no device that answers. */
	err = ibv_cmd_query_device_any(ibctx, input, attr, attr_size, &resp, &resp_size);
	if (err)
		return weir_result(err);

	snprintf(attr->orig_attr.fw_ver, sizeof(attr->orig_attr.fw_ver), "%u.%u",
		 FIELD_GET(WEIR_VERSION_MAJOR_MASK, (u32)resp.base.fw_ver),
		 FIELD_GET(WEIR_VERSION_MINOR_MASK, (u32)resp.base.fw_ver));
	return 0;
}

static int weir_query_rt_values(struct ibv_context *ibctx,
				struct ibv_values_ex *values)
{
	struct weir_device_reply resp = {};
	size_t resp_size = sizeof(resp);
	struct ibv_device_attr_ex attr;
	int err;

	if (values->comp_mask & ~IBV_VALUES_MASK_RAW_CLOCK)
		return weir_refuse(ibctx, EINVAL, "values %#x are not supported",
				   values->comp_mask);
	if (!values->comp_mask)
		return 0;

	err = ibv_cmd_query_device_any(ibctx, NULL, &attr, sizeof(attr), &resp.core,
				       &resp_size);
	/* Programs expect the whole count of ticks in the one field. */
	if (!err)
		values->raw_clock = (struct timespec) { .tv_nsec = resp.weir.clock };
	return weir_result(err);
}

static int weir_query_port(struct ibv_context *ibctx, u8 port,
			   struct ibv_port_attr *attr)
{
	struct ibv_query_port cmd;

	return weir_result(ibv_cmd_query_port(ibctx, port, attr, &cmd, sizeof(cmd)));
}

static void weir_free_context(struct ibv_context *ibctx)
{
	struct weir_context *ctx = to_weir_context(ibctx);

	if (ctx->doorbell)
		munmap(ctx->doorbell, WEIR_PAGE_SIZE);
	verbs_uninit_context(&ctx->vctx);
	free(ctx->qps);
	free(ctx);
}

static const struct verbs_context_ops weir_context_ops = {
	.free_context = weir_free_context,
	.query_device_ex = weir_query_device,
	.query_port = weir_query_port,
	.query_rt_values = weir_query_rt_values,
};

static int weir_context_create(struct weir_context *ctx, struct weir_ib_alloc_ucontext_resp *out)
{
	struct ibv_get_context cmd = {};
	struct {
		struct ib_uverbs_get_context_resp core;
		struct weir_ib_alloc_ucontext_resp weir;
	} resp = {};
	int err;

	err = ibv_cmd_get_context(&ctx->vctx, &cmd, sizeof(cmd), &resp.core, sizeof(resp));
	*out = resp.weir;
	return err;
}

/* The file has a context already, which another process may be using. */
static int weir_context_join(struct weir_context *ctx, struct weir_ib_alloc_ucontext_resp *out)
{
	DECLARE_COMMAND_BUFFER(cmd, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT, 1);

	fill_attr_out_ptr(cmd, WEIR_IB_ATTR_QUERY_CONTEXT_RESP, out);
	return ibv_cmd_query_context(&ctx->vctx.context, cmd);
}

static int weir_context_init(struct weir_context *ctx, bool imported)
{
	struct ibv_context *ibctx = &ctx->vctx.context;
	const char *debug = secure_getenv("WEIR_DEBUG");
	struct weir_ib_alloc_ucontext_resp resp;
	struct ibv_device_attr_ex attr;
	void *page;
	int err;

	err = imported ? weir_context_join(ctx, &resp) : weir_context_create(ctx, &resp);
	if (!err)
		err = weir_query_device(ibctx, NULL, &attr, sizeof(attr.orig_attr));
	if (err)
		return err;

	ctx->limits = attr.orig_attr;
	ctx->features = resp.features;
	ctx->debug = debug && *debug && strcmp(debug, "0");
	weir_lock_init(&ctx->qp_lock, true);
	weir_lock_init(&ctx->marks_lock, true);
	ctx->qps = calloc(ctx->limits.max_qp, sizeof(*ctx->qps));
	if (!ctx->qps)
		return ENOMEM;
	if (!(resp.flags & WEIR_IB_CONTEXT_DOORBELL_PAGE))
		return 0;

	page = mmap(NULL, WEIR_PAGE_SIZE, PROT_WRITE, MAP_SHARED, ibctx->cmd_fd,
		    resp.doorbell_offset);
	if (page == MAP_FAILED)
		return weir_refuse(ibctx, errno, "cannot map the doorbell: %m");
	ctx->doorbell = page;
	return 0;
}

static struct verbs_context *weir_open_context(struct ibv_device *ibdev, int cmd_fd, bool imported)
{
	struct weir_context *ctx;
	int err;

	ctx = verbs_init_and_alloc_context(ibdev, cmd_fd, ctx, vctx, WEIR_DRIVER_ID);
	if (!ctx)
		return NULL;

	err = weir_context_init(ctx, imported);
	if (err) {
		weir_free_context(&ctx->vctx.context);
		return weir_fail(err);
	}

	verbs_set_ops(&ctx->vctx, &weir_context_ops);
	verbs_set_ops(&ctx->vctx, &weir_domain_ops);
	verbs_set_ops(&ctx->vctx, &weir_memory_ops);
	verbs_set_ops(&ctx->vctx, &weir_dm_ops);
	verbs_set_ops(&ctx->vctx, &weir_cq_ops);
	verbs_set_ops(&ctx->vctx, &weir_qp_ops);
	verbs_set_ops(&ctx->vctx, &weir_srq_ops);
	return &ctx->vctx;
}

static struct verbs_context *weir_alloc_context(struct ibv_device *ibdev, int cmd_fd,
						void *private_data)
{
	return weir_open_context(ibdev, cmd_fd, false);
}

static struct verbs_context *weir_import_context(struct ibv_device *ibdev, int cmd_fd)
{
	return weir_open_context(ibdev, cmd_fd, true);
}

static bool weir_match_device(struct verbs_sysfs_dev *sysfs)
{
	return sysfs->match && weir_release_matches();
}

static struct verbs_device *weir_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static void weir_free_device(struct verbs_device *vdev)
{
	free(vdev);
}

static const struct verbs_match_ent weir_matches[] = {
	VERBS_DRIVER_ID(WEIR_DRIVER_ID),
	{}
};

static const struct verbs_device_ops weir_device_ops = {
	.name = "weir",
	.match_min_abi_version = WEIR_ABI_VERSION,
	.match_max_abi_version = WEIR_ABI_VERSION,
	.match_table = weir_matches,
	.match_device = weir_match_device,
	.alloc_device = weir_alloc_device,
	.uninit_device = weir_free_device,
	.alloc_context = weir_alloc_context,
	.import_context = weir_import_context,
};

PROVIDER_DRIVER(weir, weir_device_ops);

bool weirdv_is_supported(struct ibv_device *device)
{
	return verbs_get_device(device)->ops == &weir_device_ops;
}

int weirdv_query_device(struct ibv_context *context, struct weirdv_context *attr)
{
	if (!weirdv_is_supported(context->device))
		return weir_result(EOPNOTSUPP);
	if (attr->comp_mask)
		return weir_refuse(context, EINVAL, "comp_mask is %#llx, and must be 0",
				   (u64)attr->comp_mask);

	attr->flags = 0;
	if (to_weir_context(context)->features & WEIR_FEATURE_CROSS_CHANNEL)
		attr->flags |= WEIRDV_CONTEXT_CROSS_CHANNEL;
	if (to_weir_context(context)->features & WEIR_FEATURE_FAULTS)
		attr->flags |= WEIRDV_CONTEXT_FAULTS;
	return 0;
}
