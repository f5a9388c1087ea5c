// SPDX-License-Identifier: GPL-2.0
/*
 * The arithmetic of the ICRC and of T10 guards. For the ICRC, the first long piece of a
 * burst takes the vector registers, and weir_crc_end() gives them back.
 */
#include <linux/bitops.h>
#include <linux/crc-t10dif.h>
#include <linux/crc32.h>
#include <net/checksum.h>

#include "clmul.h"
#include "soft.h"

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

/* For less, saving a process's registers costs more than it gains. */
#define WEIR_CLMUL_LEAST	256

static DEFINE_STATIC_KEY_FALSE(weir_clmul_wide);
static bool weir_clmul __ro_after_init;

void __init weir_crc_init(bool vector)
{
	/* The engine takes locks while it has the registers, and on RT those sleep. */
	weir_clmul = vector && !IS_ENABLED(CONFIG_PREEMPT_RT) &&
		     boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_PCLMULQDQ);
	if (boot_cpu_has(X86_FEATURE_AVX2) && boot_cpu_has(X86_FEATURE_VPCLMULQDQ))
		static_branch_enable(&weir_clmul_wide);
}

static bool weir_crc_begin(u32 len)
{
	if (len < WEIR_CLMUL_LEAST || !weir_clmul || !irq_fpu_usable())
		return false;
	kernel_fpu_begin();
	this_cpu_write(weir_cpus->in_fpu, true);
	return true;
}

/* Before any code that might want the registers too, as IPsec does. */
void weir_crc_end(void)
{
	if (!this_cpu_read(weir_cpus->in_fpu))
		return;
	this_cpu_write(weir_cpus->in_fpu, false);
	kernel_fpu_end();
}

/* Returns how many of the bytes it has done. */
static __always_inline u32 weir_crc_vector(u32 *crc, void *dst, const void *src, u32 len)
{
	len = round_down(len, WEIR_CLMUL_UNIT);
	if (!len || !(this_cpu_read(weir_cpus->in_fpu) || weir_crc_begin(len)))
		return 0;
	if (static_branch_likely(&weir_clmul_wide))
		*crc = weir_clmul_crc_256(*crc, dst, src, len);
	else
		*crc = weir_clmul_crc_128(*crc, dst, src, len);
	return len;
}
#else
void __init weir_crc_init(bool vector)
{
}

void weir_crc_end(void)
{
}

static u32 weir_crc_vector(u32 *crc, void *dst, const void *src, u32 len)
{
	return 0;
}
#endif

u32 weir_crc(u32 crc, const void *data, u32 len)
{
	u32 done = weir_crc_vector(&crc, NULL, data, len);

	return done == len ? crc : crc32_le(crc, data + done, len - done);
}
EXPORT_SYMBOL_IF_KUNIT(weir_crc);

u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len)
{
	u32 done = weir_crc_vector(&crc, dst, src, len);

	if (done == len)
		return crc;
	return crc32_le(crc, memcpy(dst + done, src + done, len - done), len - done);
}
EXPORT_SYMBOL_IF_KUNIT(weir_copy_crc);

u16 weir_crc_t10dif(u16 crc, const u8 *data, u32 len)
{
	if (!IS_ENABLED(CONFIG_CRC_T10DIF))
		return 0;
	weir_crc_end();
	return crc_t10dif_update(crc, data, len);
}

u16 weir_ip_sum(const u8 *data, u32 len)
{
	return ~be16_to_cpu((__force __be16)csum_fold(csum_partial(data, len, 0)));
}
