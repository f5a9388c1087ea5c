// SPDX-License-Identifier: GPL-2.0
/* The driver's own uverbs methods and attributes: for faults, and for importing objects. */
#include <rdma/uverbs_ioctl.h>

#define UVERBS_MODULE_NAME weir_ib
#include <rdma/uverbs_named_ioctl.h>

#include "weir_ib.h"

/* The faults that a method is about, and *@dev; or an ERR_PTR(). */
static struct weir_ib_faults *weir_ib_method_faults(struct uverbs_attr_bundle *attrs,
						    struct weir_ib_dev **dev)
{
	struct ib_ucontext *ibucontext = ib_uverbs_get_ucontext(attrs);
	u32 scope;
	int err;

	err = PTR_ERR_OR_ZERO(ibucontext) ?:
	      uverbs_copy_from(&scope, attrs, WEIR_IB_ATTR_FAULT_SCOPE);
	if (err)
		return ERR_PTR(err);

	*dev = to_weir_dev(ibucontext->device);
	if (!weir_ib_has(*dev, WEIR_FEATURE_FAULTS))
		return ERR_PTR(-EOPNOTSUPP);
	if (scope == WEIR_IB_SCOPE_CONTEXT)
		return &to_weir_ucontext(ibucontext)->faults;
	if (scope != WEIR_IB_SCOPE_LINK)
		return ERR_PTR(-EINVAL);
	return capable(CAP_NET_ADMIN) ? &(*dev)->faults : ERR_PTR(-EPERM);
}

/* So that consumers have been told of the port's state when the method returns. */
static int weir_ib_method_end(struct weir_ib_dev *dev, struct weir_ib_faults *faults, int err)
{
	if (!err && faults == &dev->faults) {
		schedule_work(&dev->event_work);
		flush_work(&dev->event_work);
	}
	return err;
}

static int UVERBS_HANDLER(WEIR_IB_METHOD_FAULT_ADD)(struct uverbs_attr_bundle *attrs)
{
	struct weir_ib_dev *dev;
	struct weir_ib_faults *faults = weir_ib_method_faults(attrs, &dev);
	struct weir_ib_fault fault;
	int err;

	err = PTR_ERR_OR_ZERO(faults) ?: uverbs_copy_from(&fault, attrs, WEIR_IB_ATTR_FAULT);
	return err ?: weir_ib_method_end(dev, faults, weir_ib_fault_add(dev, faults, &fault));
}

static int UVERBS_HANDLER(WEIR_IB_METHOD_FAULT_LIST)(struct uverbs_attr_bundle *attrs)
{
	struct weir_ib_dev *dev;
	struct weir_ib_faults *faults = weir_ib_method_faults(attrs, &dev);
	struct weir_ib_fault *list;

	if (IS_ERR(faults))
		return PTR_ERR(faults);
	list = uverbs_zalloc(attrs, WEIR_MAX_FAULTS * sizeof(*list));
	return PTR_ERR_OR_ZERO(list) ?: weir_ib_faults_list(dev, faults, list) ?:
	       uverbs_copy_to(attrs, WEIR_IB_ATTR_FAULT, list, WEIR_MAX_FAULTS * sizeof(*list));
}

static int UVERBS_HANDLER(WEIR_IB_METHOD_FAULT_CLEAR)(struct uverbs_attr_bundle *attrs)
{
	struct weir_ib_dev *dev;
	struct weir_ib_faults *faults = weir_ib_method_faults(attrs, &dev);

	return PTR_ERR_OR_ZERO(faults) ?:
	       weir_ib_method_end(dev, faults, weir_ib_faults_clear(dev, faults));
}

#define WEIR_IB_SCOPE_ATTR \
	UVERBS_ATTR_PTR_IN(WEIR_IB_ATTR_FAULT_SCOPE, UVERBS_ATTR_TYPE(u32), UA_MANDATORY)

DECLARE_UVERBS_NAMED_METHOD(WEIR_IB_METHOD_FAULT_ADD, WEIR_IB_SCOPE_ATTR,
			    UVERBS_ATTR_PTR_IN(WEIR_IB_ATTR_FAULT,
					       UVERBS_ATTR_TYPE(struct weir_ib_fault),
					       UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(WEIR_IB_METHOD_FAULT_LIST, WEIR_IB_SCOPE_ATTR,
			    UVERBS_ATTR_PTR_OUT(WEIR_IB_ATTR_FAULT,
						UVERBS_ATTR_MIN_SIZE(WEIR_MAX_FAULTS *
								     sizeof(struct weir_ib_fault)),
						UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(WEIR_IB_METHOD_FAULT_CLEAR, WEIR_IB_SCOPE_ATTR);

DECLARE_UVERBS_GLOBAL_METHODS(WEIR_IB_OBJECT_FAULT,
			      &UVERBS_METHOD(WEIR_IB_METHOD_FAULT_ADD),
			      &UVERBS_METHOD(WEIR_IB_METHOD_FAULT_LIST),
			      &UVERBS_METHOD(WEIR_IB_METHOD_FAULT_CLEAR));

int weir_ib_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	const struct weir_ib_alloc_ucontext_resp resp =
		weir_ib_describe_context(to_weir_dev(ibucontext->device));

	return uverbs_copy_to_struct_or_zero(attrs, WEIR_IB_ATTR_QUERY_CONTEXT_RESP, &resp,
					     sizeof(resp));
}

#define WEIR_IB_CONTEXT_TYPE	UVERBS_ATTR_STRUCT(struct weir_ib_alloc_ucontext_resp, features)

ADD_UVERBS_ATTRIBUTES_SIMPLE(weir_ib_context_attrs, UVERBS_OBJECT_DEVICE,
			     UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(WEIR_IB_ATTR_QUERY_CONTEXT_RESP,
						 WEIR_IB_CONTEXT_TYPE, UA_MANDATORY));

static int UVERBS_HANDLER(WEIR_IB_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *dm = uverbs_attr_get_obj(attrs, WEIR_IB_ATTR_DM_HANDLE);
	const struct weir_ib_query_dm_resp resp = {
		.offset = weir_ib_dm_offset(dm),
		.length = dm->length,
	};

	return uverbs_copy_to_struct_or_zero(attrs, WEIR_IB_ATTR_DM_RESP, &resp, sizeof(resp));
}

DECLARE_UVERBS_NAMED_METHOD(WEIR_IB_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(WEIR_IB_ATTR_DM_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_OUT(WEIR_IB_ATTR_DM_RESP,
						UVERBS_ATTR_STRUCT(struct weir_ib_query_dm_resp,
								   length),
						UA_MANDATORY));

ADD_UVERBS_METHODS(weir_ib_dm_methods, UVERBS_OBJECT_DM, &UVERBS_METHOD(WEIR_IB_METHOD_DM_QUERY));

const struct uapi_definition weir_ib_methods[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &weir_ib_context_attrs),
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &weir_ib_dm_methods),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(WEIR_IB_OBJECT_FAULT),
	{}
};
