// SPDX-License-Identifier: GPL-2.0
/* A fault, from the words of a command and back. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "fault.h"

#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define PER_PERCENT	(WEIR_FAULT_CERTAIN / 100.0)
/* With no count, an event that is certain happens once. */
#define ALWAYS		ULLONG_MAX

struct choice {
	const char *what;
	const char *const *names;	/* by value, with gaps */
	size_t count;
	const char *prefixes[2];	/* that programs put before a name */
};

static const char *const type_names[] = {
	[WEIR_FAULT_DROP]		= "drop",
	[WEIR_FAULT_DUPLICATE]		= "duplicate",
	[WEIR_FAULT_REORDER]		= "reorder",
	[WEIR_FAULT_CORRUPT]		= "corrupt",
	[WEIR_FAULT_DELAY]		= "delay",
	[WEIR_FAULT_SEND_STATUS]	= "status",
	[WEIR_FAULT_RECV_STATUS]	= "recv-status",
	[WEIR_FAULT_RNR]		= "rnr",
	[WEIR_FAULT_QP_FATAL]		= "qp-fatal",
	[WEIR_FAULT_CQ_OVERRUN]		= "cq-overrun",
	[WEIR_FAULT_PORT_DOWN]		= "port-down",
	[WEIR_FAULT_DEVICE_FATAL]	= "device-fatal",
	[WEIR_FAULT_NO_MEMORY]		= "no-memory",
};

static const char *const status_names[] = {
	[WEIR_WC_FLUSHED]		= "wr_flush_err",
	[WEIR_WC_LOCAL_LENGTH]		= "loc_len_err",
	[WEIR_WC_LOCAL_QP_OP]		= "loc_qp_op_err",
	[WEIR_WC_LOCAL_PROTECTION]	= "loc_prot_err",
	[WEIR_WC_LOCAL_ACCESS]		= "loc_access_err",
	[WEIR_WC_MEMORY_OP]		= "mw_bind_err",
	[WEIR_WC_BAD_RESPONSE]		= "bad_resp_err",
	[WEIR_WC_REMOTE_INVALID]	= "rem_inv_req_err",
	[WEIR_WC_REMOTE_ACCESS]		= "rem_access_err",
	[WEIR_WC_REMOTE_OP]		= "rem_op_err",
	[WEIR_WC_RETRY_EXCEEDED]	= "retry_exc_err",
	[WEIR_WC_RNR_EXCEEDED]		= "rnr_retry_exc_err",
	[WEIR_WC_REMOTE_ABORT]		= "rem_abort_err",
	[WEIR_WC_RESPONSE_TIMEOUT]	= "resp_timeout_err",
	[WEIR_WC_FATAL]			= "fatal_err",
	[WEIR_WC_GENERAL]		= "general_err",
};

static const char *const verb_names[] = {
	[WEIR_IB_VERB_ALLOC_PD]		= "alloc_pd",
	[WEIR_IB_VERB_REG_MR]		= "reg_mr",
	[WEIR_IB_VERB_REREG_MR]		= "rereg_mr",
	[WEIR_IB_VERB_ALLOC_MR]		= "alloc_mr",
	[WEIR_IB_VERB_ALLOC_MW]		= "alloc_mw",
	[WEIR_IB_VERB_CREATE_AH]	= "create_ah",
	[WEIR_IB_VERB_CREATE_CQ]	= "create_cq",
	[WEIR_IB_VERB_RESIZE_CQ]	= "resize_cq",
	[WEIR_IB_VERB_CREATE_SRQ]	= "create_srq",
	[WEIR_IB_VERB_MODIFY_SRQ]	= "modify_srq",
	[WEIR_IB_VERB_CREATE_QP]	= "create_qp",
	[WEIR_IB_VERB_MODIFY_QP]	= "modify_qp",
};

/* The first three exclude each other, and so do the next two. */
enum option { QP, PID, COMM, HITS, PERCENT, AFTER, SEED };

static const char *const option_names[] = {
	"qp", "pid", "comm", "count", "percent", "after", "seed"
};

/* Each is a thousand times the one before. */
static const char *const unit_names[] = { "ns", "us", "ms", "s" };

static const struct choice types = { "FAULT", type_names, COUNT(type_names), {} };
static const struct choice options = { "OPTION", option_names, COUNT(option_names), {} };
static const struct choice units = { "UNIT", unit_names, COUNT(unit_names), {} };
static const struct choice verbs = { "VERB", verb_names, COUNT(verb_names), { "ibv_", "ib_" } };
static const struct choice statuses = {
	"STATUS", status_names, COUNT(status_names), { "ibv_wc_", "ib_wc_" }
};

static void print_names(FILE *out, const struct choice *choice)
{
	int column = fprintf(out, "%s is one of:", choice->what);

	for (size_t i = 0; i < choice->count; i++) {
		if (!choice->names[i])
			continue;
		if (column + strlen(choice->names[i]) >= 79)
			column = fprintf(out, "\n ");
		column += fprintf(out, " %s", choice->names[i]);
	}
	fputc('\n', out);
}

void print_choices(void)
{
	print_names(stdout, &types);
	print_names(stdout, &statuses);
	print_names(stdout, &verbs);
}

static int fold(char c)
{
	return c == '-' ? '_' : tolower((unsigned char)c);
}

static bool is_same(const char *a, const char *b)
{
	for (; *a && fold(*a) == fold(*b); a++)
		b++;
	return !*a && !*b;
}

static unsigned int choose(const struct choice *choice, const char *word)
{
	const char *name = word;

	for (size_t i = 0; i < COUNT(choice->prefixes); i++) {
		const char *prefix = choice->prefixes[i];

		if (prefix && !strncasecmp(word, prefix, strlen(prefix)))
			name = word + strlen(prefix);
	}
	for (size_t i = 0; i < choice->count; i++)
		if (choice->names[i] && is_same(name, choice->names[i]))
			return i;

	warnx("unknown %s '%s'", choice->what, word);
	print_names(stderr, choice);
	exit(EXIT_USAGE);
}

/* Step over the next word, which is what the one before it needs. */
static char *take(char ***words, const char *what)
{
	if (!**words)
		errx(EXIT_USAGE, "'%s' needs %s", (*words)[-1], what);
	return *(*words)++;
}

/* Programs print QP numbers in hexadecimal. */
static __u64 take_number(char ***words, __u64 least, __u64 most)
{
	char *word = take(words, "a number"), *end;
	__u64 number;

	errno = 0;
	number = strtoull(word, &end, strncasecmp(word, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*word) || *end || errno || number < least || number > most)
		errx(EXIT_USAGE, "'%s' takes a number from %llu to %llu, not '%s'", (*words)[-2],
		     least, most, word);
	return number;
}

static __u64 take_time(char ***words)
{
	char *word = take(words, "a time, such as 10ms"), *unit;
	double time = strtod(word, &unit);
	bool unit_follows = !*unit && **words && strlen(**words) <= 2;

	if (unit == word || !(isalpha((unsigned char)*unit) || unit_follows))
		errx(EXIT_USAGE, "'delay' takes a time with its unit, such as 10ms, not '%s'",
		     word);
	for (unsigned int i = choose(&units, *unit ? unit : *(*words)++); i; i--)
		time *= 1000;
	if (!(time >= 1 && time <= WEIR_MAX_DELAY_NS))
		errx(EXIT_USAGE, "'delay' takes a time from 1ns to 10s, not '%s'", word);
	return time + 0.5;
}

static __u32 take_chance(char ***words)
{
	char *word = take(words, "a number"), *end;
	double chance = strtod(word, &end) * PER_PERCENT + 0.5;

	if (end == word || (*end && strcmp(end, "%")) ||
	    !(chance >= 1 && chance < WEIR_FAULT_CERTAIN + 1))
		errx(EXIT_USAGE, "'percent' takes a number from 0.0001 to 100, not '%s'", word);
	return chance;
}

/* The kernel keeps the start of a program's name, and shows a module's in brackets. */
static void take_comm(char ***words, struct weir_ib_fault *fault)
{
	char *word = take(words, "a name"), *name = basename(word);
	int len = strlen(name);

	if (len > 2 && name[0] == '[' && name[len - 1] == ']') {
		name++;
		len -= 2;
	}
	if (!len)
		errx(EXIT_USAGE, "'comm' takes the name of a program or module, not '%s'", word);
	snprintf(fault->comm, sizeof(fault->comm), "%.*s", len, name);
}

static void take_option(char ***words, enum option option, struct weir_ib_fault *fault)
{
	switch (option) {
	case QP:
		if (fault->type == WEIR_FAULT_NO_MEMORY)
			errx(EXIT_USAGE, "'no-memory' is for a verb, so it takes no 'qp'");
		fault->qp = take_number(words, 1, WEIR_MULTICAST_QP);
		break;
	case PID:
		fault->pid = take_number(words, 1, INT_MAX);
		break;
	case COMM:
		take_comm(words, fault);
		break;
	case HITS:
		fault->count = take_number(words, 1, ULLONG_MAX);
		break;
	case PERCENT:
		fault->chance = take_chance(words);
		if (fault->chance == WEIR_FAULT_CERTAIN)
			fault->count = ALWAYS;
		break;
	case AFTER:
		fault->after = take_number(words, 0, ULLONG_MAX);
		break;
	case SEED:
		fault->seed = take_number(words, 0, ULLONG_MAX);
		break;
	}
}

/* @words follow the command's "add", and end with NULL. */
void fault_parse(struct weir_ib_fault *fault, char **words)
{
	const char *given[COUNT(option_names)] = {};
	__u32 seed;

	if (getrandom(&seed, sizeof(seed), 0) < 0)
		err(EXIT_FAILURE, "cannot draw a seed");
	*fault = (struct weir_ib_fault) { .chance = WEIR_FAULT_CERTAIN, .seed = seed };

	fault->type = choose(&types, take(&words, "a fault"));
	if (fault->type == WEIR_FAULT_DELAY)
		fault->value = take_time(&words);
	else if (fault->type == WEIR_FAULT_SEND_STATUS || fault->type == WEIR_FAULT_RECV_STATUS)
		fault->value = choose(&statuses, take(&words, "a status, such as rem_access_err"));
	else if (fault->type == WEIR_FAULT_NO_MEMORY)
		fault->value = choose(&verbs, take(&words, "a verb, such as reg_mr"));

	while (*words) {
		enum option option = choose(&options, *words);
		enum option group = option <= COMM ? QP : option <= PERCENT ? HITS : option;

		if (given[group])
			errx(EXIT_USAGE, "'%s' cannot follow '%s'", *words, given[group]);
		given[group] = *words++;
		take_option(&words, option, fault);
	}
}

static const char *name_of(const struct choice *choice, __u64 value)
{
	return value < choice->count && choice->names[value] ? choice->names[value] : "unknown";
}

/* As the words that would add it again, and then how it has fared. */
void fault_print(const struct weir_ib_fault *fault)
{
	bool by_chance = fault->chance != WEIR_FAULT_CERTAIN;
	__u64 time = fault->value;
	size_t unit = 0;

	fputs(name_of(&types, fault->type), stdout);
	if (fault->type == WEIR_FAULT_DELAY) {
		for (; !(time % 1000) && unit < units.count - 1; time /= 1000)
			unit++;
		printf(" %llu%s", time, unit_names[unit]);
	} else if (fault->type == WEIR_FAULT_NO_MEMORY) {
		printf(" %s", name_of(&verbs, fault->value));
	} else if (fault->value) {
		printf(" %s", name_of(&statuses, fault->value));
	}

	if (fault->qp)
		printf(" qp %u", fault->qp);
	if (fault->pid)
		printf(" pid %u", fault->pid);
	if (fault->comm[0])
		printf(" comm %s", fault->comm);
	if (fault->after)
		printf(" after %llu", fault->after);
	if (fault->count && fault->count != ALWAYS)
		printf(" count %llu", fault->count);
	if (by_chance || fault->count == ALWAYS)
		printf(" percent %g", fault->chance / PER_PERCENT);
	if (by_chance || fault->type == WEIR_FAULT_CORRUPT)
		printf(" seed %llu", fault->seed);
	printf("  # hits %llu of %llu\n", fault->hits, fault->seen);
}
