// SPDX-License-Identifier: GPL-2.0
/* MRs with T10 protection information. */
#include "weir_ib.h"

static void weir_ib_pi_release(void *backing)
{
	struct weir_ib_pi *pi = backing;

	if (pi->error.mem)
		weir_ib_buf_free(pi->dev, &pi->error, sizeof(struct weir_pi_error));
	kfree(pi);
}

static int weir_ib_pi_alloc(struct weir_ib_dev *dev, struct weir_ib_mr *mr, u32 max_extents)
{
	u32 words = DIV_ROUND_UP(max_extents * sizeof(struct weir_pi_extent), sizeof(__le64));
	struct weir_ib_pi *pi = kzalloc(sizeof(*pi), GFP_KERNEL);

	if (!pi)
		return -ENOMEM;
	pi->dev = dev;
	pi->max_extents = max_extents;
	mr->pi = pi;
	mr->release = weir_ib_pi_release;

	/* It starts with no spare: consumers make these by the hundred, and most go unused. */
	mr->list = weir_ib_page_list_alloc(&dev->ibdev, words, GFP_KERNEL);
	if (!mr->list)
		return -ENOMEM;
	return weir_ib_buf_alloc(dev, &pi->error, sizeof(struct weir_pi_error));
}

struct ib_mr *weir_ib_alloc_mr_integrity(struct ib_pd *pd, u32 max_data, u32 max_meta)
{
	u32 limit = pd->device->attrs.max_pi_fast_reg_page_list_len;
	struct weir_cmd cmd = {};
	struct weir_ib_mr *mr;
	int err;

	err = weir_ib_pd_verb_fault(pd, WEIR_IB_VERB_ALLOC_MR, NULL);
	if (err)
		return ERR_PTR(err);
	if (!max_data || max(max_data, max_meta) > limit)
		return ERR_PTR(weir_ib_refuse(pd->device, -EINVAL,
					      "allocate MR: %u and %u entries are outside 1 to %u",
					      max_data, max_meta, limit));

	mr = kzalloc(sizeof(*mr), GFP_KERNEL);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = weir_ib_pi_alloc(to_weir_dev(pd->device), mr, max_data + max_meta);
	if (err)
		return weir_ib_mr_finish(mr, err);

	cmd.mr.type = WEIR_MR_PI;
	cmd.mr.chain = cpu_to_le64(mr->pi->error.dma);
	cmd.mr.nr_pages = cpu_to_le32(mr->pi->max_extents);
	return weir_ib_mr_finish(mr, weir_ib_mr_create(mr, pd, &cmd));
}

/* Returns the bytes of the list, or an error. It takes all of them or none. */
static s64 weir_ib_sg_to_pi_extents(struct ib_device *ibdev, struct weir_pi_extent *extent,
				    struct scatterlist *sgl, int count, unsigned int *sg_offset)
{
	unsigned int offset = sg_offset ? *sg_offset : 0;
	struct scatterlist *sg;
	u64 end = 0;
	int i;

	if (count && offset > sg_dma_len(sgl))
		return weir_ib_refuse(ibdev, -EINVAL,
				      "map MR: offset %u is beyond the first entry's %u bytes",
				      offset, sg_dma_len(sgl));
	for_each_sg(sgl, sg, count, i) {
		u64 addr = sg_dma_address(sg) + offset;

		end += sg_dma_len(sg) - offset;
		offset = 0;
		*extent++ = (struct weir_pi_extent) {
			.addr_lo = cpu_to_le32(lower_32_bits(addr)),
			.addr_hi = cpu_to_le32(upper_32_bits(addr)),
			.end = cpu_to_le32(end),
		};
	}
	if (sg_offset)
		*sg_offset = 0;
	if (end > S32_MAX)
		return weir_ib_refuse(ibdev, -EINVAL, "map MR: %llu bytes is above the limit of %d",
				      end, S32_MAX);
	return end;
}

/* The MR's length is that of both lists, as consumers expect. */
int weir_ib_map_mr_sg_pi(struct ib_mr *ibmr, struct scatterlist *data_sg, int nr_data,
			 unsigned int *data_offset, struct scatterlist *meta_sg, int nr_meta,
			 unsigned int *meta_offset)
{
	struct weir_ib_mr *mr = to_weir_mr(ibmr);
	struct weir_pi_extent *extents;
	s64 data, meta;
	int err;

	mr->mapped = false;
	if (nr_data <= 0 || nr_meta < 0 || (u32)nr_data + nr_meta > mr->pi->max_extents)
		return weir_ib_refuse(ibmr->device, -EINVAL,
				      "map MR: %d and %d entries do not fit in %u",
				      nr_data, nr_meta, mr->pi->max_extents);
	err = weir_ib_mr_begin_map(mr);
	if (err)
		return err;

	extents = (void *)mr->list->pages;
	data = weir_ib_sg_to_pi_extents(ibmr->device, extents, data_sg, nr_data, data_offset);
	meta = weir_ib_sg_to_pi_extents(ibmr->device, extents + nr_data, meta_sg, nr_meta,
					meta_offset);
	weir_ib_mr_end_map(mr, data >= 0 && meta >= 0);
	if (!mr->mapped)
		return -EINVAL;

	mr->pi->nr_data = nr_data;
	mr->pi->nr_tuples = nr_meta;
	ibmr->iova = 0;
	ibmr->length = data + meta;
	ibmr->sig_attrs->meta_length = meta;
	return 0;
}

/* Returns the domain's interval, 0 if it has no tuples, or an error. */
static int weir_ib_pi_domain_encode(struct weir_pi_domain *out, const struct ib_sig_domain *domain)
{
	const struct ib_t10_dif_domain *dif = &domain->sig.dif;

	if (domain->sig_type == IB_SIG_TYPE_NONE)
		return 0;
	if (domain->sig_type != IB_SIG_TYPE_T10_DIF || dif->bg_type > IB_T10DIF_CSUM ||
	    !is_power_of_2(dif->pi_interval) || dif->pi_interval < BIT(WEIR_PI_MIN_LOG_INTERVAL))
		return -EINVAL;

	*out = (struct weir_pi_domain) {
		.ref_tag = cpu_to_le32(dif->ref_tag),
		.app_tag = cpu_to_le16(dif->app_tag),
		.app_mask = cpu_to_le16(dif->apptag_check_mask),
		.seed = cpu_to_le16(dif->bg),
		.flags = WEIR_PI_PRESENT |
			 (dif->bg_type == IB_T10DIF_CSUM ? WEIR_PI_IP_GUARD : 0) |
			 (dif->ref_remap ? WEIR_PI_REF_STEPS : 0) |
			 (dif->app_escape ? WEIR_PI_APP_ESCAPE : 0) |
			 (dif->ref_escape ? WEIR_PI_REF_ESCAPE : 0),
	};
	return dif->pi_interval;
}

/* Describe the mapped @mr as it is now, in a zeroed @desc. */
int weir_ib_pi_encode(struct weir_desc_pi *desc, const struct weir_ib_mr *mr, u32 access)
{
	const struct ib_sig_attrs *attrs = mr->ibmr.sig_attrs;
	int mem = weir_ib_pi_domain_encode(&desc->mem, &attrs->mem);
	int wire = weir_ib_pi_domain_encode(&desc->wire, &attrs->wire);

	if (mem < 0 || wire < 0) {
		const struct ib_sig_domain *bad = mem < 0 ? &attrs->mem : &attrs->wire;

		return weir_ib_refuse(mr->ibmr.device, -EINVAL,
				      "REG_MR_INTEGRITY: type %d, guard type %d and interval %u are not T10-DIF at a power of two from %lu",
				      bad->sig_type, bad->sig.dif.bg_type, bad->sig.dif.pi_interval,
				      BIT(WEIR_PI_MIN_LOG_INTERVAL));
	}
	if (mem && wire && mem != wire)
		return weir_ib_refuse(mr->ibmr.device, -EINVAL,
				      "REG_MR_INTEGRITY: intervals %d and %d differ", mem, wire);
	if (!mem && !wire)
		return weir_ib_refuse(mr->ibmr.device, -EINVAL,
				      "REG_MR_INTEGRITY needs T10-DIF in one domain or both");
	if (mem && !mr->pi->nr_tuples)
		return weir_ib_refuse(mr->ibmr.device, -EINVAL,
				      "REG_MR_INTEGRITY needs a list of their own for the tuples in memory");

	desc->extents = cpu_to_le64(mr->list->dma);
	desc->nr_data = cpu_to_le16(mr->pi->nr_data);
	desc->nr_tuples = cpu_to_le16(mr->pi->nr_tuples);
	desc->access = cpu_to_le32(access);
	desc->log_interval = ilog2(mem | wire);
	desc->check_mask = attrs->check_mask;
	return 0;
}

/* It does not sleep. The caller has seen a completion that follows the access. */
int weir_ib_check_mr_status(struct ib_mr *ibmr, u32 check_mask, struct ib_mr_status *status)
{
	struct weir_pi_error *record;
	u32 field;

	if (check_mask & ~IB_MR_CHECK_SIG_STATUS ||
	    (check_mask && ibmr->type != IB_MR_TYPE_INTEGRITY))
		return weir_ib_refuse(ibmr->device, -EINVAL,
				      "check MR: key %#x has no status for the mask %#x",
				      ibmr->lkey, check_mask);
	status->fail_status = 0;
	if (!check_mask)
		return 0;

	record = to_weir_mr(ibmr)->pi->error.mem;
	field = le32_to_cpu(READ_ONCE(record->field));
	if (!field)
		return 0;
	status->fail_status = IB_MR_CHECK_SIG_STATUS;
	status->sig_err = (struct ib_sig_err) {
		.err_type = field == WEIR_PI_BAD_REF_TAG ? IB_SIG_BAD_REFTAG :
			    field == WEIR_PI_BAD_APP_TAG ? IB_SIG_BAD_APPTAG : IB_SIG_BAD_GUARD,
		.expected = le32_to_cpu(record->expected),
		.actual = le32_to_cpu(record->actual),
		.sig_err_offset = le32_to_cpu(record->offset),
		.key = ibmr->rkey,
	};
	memset(record, 0, sizeof(*record));
	return 0;
}
