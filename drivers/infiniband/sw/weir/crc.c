// SPDX-License-Identifier: GPL-2.0
/*
 * The arithmetic of the ICRC and of T10 guards. For the ICRC, the first piece of a
 * burst takes the vector registers, and weir_crc_end() gives them back.
 */
#include <linux/bitops.h>
#include <linux/crc-t10dif.h>
#include <linux/crc32.h>
#include <linux/instrumented.h>
#include <net/checksum.h>

#include "clmul.h"
#include "soft.h"

#ifdef CONFIG_X86_64
#include <asm/cpufeature.h>
#include <asm/fpu/api.h>

static DEFINE_STATIC_KEY_FALSE(weir_clmul_256);
static DEFINE_STATIC_KEY_FALSE(weir_clmul_512);
static bool weir_clmul __ro_after_init;

void __init weir_crc_init(bool vector)
{
	/* The engine takes locks while it has the registers, and on RT those sleep. */
	weir_clmul = vector && !IS_ENABLED(CONFIG_PREEMPT_RT) &&
		     boot_cpu_has(X86_FEATURE_AVX) && boot_cpu_has(X86_FEATURE_PCLMULQDQ);
	if (!boot_cpu_has(X86_FEATURE_VPCLMULQDQ))
		return;
	if (boot_cpu_has(X86_FEATURE_AVX512F) && boot_cpu_has(X86_FEATURE_AVX512_BF16))
		static_branch_enable(&weir_clmul_512);
	else if (boot_cpu_has(X86_FEATURE_AVX2))
		static_branch_enable(&weir_clmul_256);
}

static noinline bool weir_crc_begin(void)
{
	if (!weir_clmul || !irq_fpu_usable())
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

static bool weir_crc_has_vector(void)
{
	return likely(this_cpu_read(weir_cpus->in_fpu)) || weir_crc_begin();
}

static __always_inline u32 weir_crc_vector(u32 crc, void *dst, const void *src, u32 len)
{
	instrument_read(src, len);
	if (static_branch_likely(&weir_clmul_512))
		return weir_clmul_crc_512(crc, dst, src, len);
	if (static_branch_likely(&weir_clmul_256))
		return weir_clmul_crc_256(crc, dst, src, len);
	return weir_clmul_crc_128(crc, dst, src, len);
}

/* The ICRC has taken the registers. Unlike a string move, this overlaps with the next one. */
static bool weir_copy_vector(u8 *dst, const u8 *src, u32 len)
{
	if (len < WEIR_VECTOR_COPY_LEAST || !this_cpu_read(weir_cpus->in_fpu))
		return false;
	instrument_read(src, len);
	instrument_write(dst, len);
	weir_avx_copy(dst, src, len);
	return true;
}
#else
void __init weir_crc_init(bool vector)
{
}

void weir_crc_end(void)
{
}

#define weir_crc_has_vector()	false
#define weir_crc_vector(...)	0
#define weir_copy_vector(...)	false
#endif

/* On arm64, crc32_le() uses the CPU's CRC instructions. */
u32 weir_crc(u32 crc, const void *data, u32 len)
{
	if (weir_crc_has_vector())
		return weir_crc_vector(crc, NULL, data, len);
	return crc32_le(crc, data, len);
}
EXPORT_SYMBOL_IF_KUNIT(weir_crc);

u32 weir_copy_crc(u32 crc, void *dst, const void *src, u32 len)
{
	if (weir_crc_has_vector())
		return weir_crc_vector(crc, dst, src, len);
	return crc32_le(crc, memcpy(dst, src, len), len);
}
EXPORT_SYMBOL_IF_KUNIT(weir_copy_crc);

void weir_copy_payload(u8 *dst, const u8 *src, u32 len)
{
	if (!weir_copy_vector(dst, src, len))
		memcpy(dst, src, len);
}
EXPORT_SYMBOL_IF_KUNIT(weir_copy_payload);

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
