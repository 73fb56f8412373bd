/* Qualifying expressions: what follows -e, and the long options that stand for them. */
#pragma once

#include "cmd/syscalls/options/settings.h"
#include "cmd/syscalls/options/words.h"

enum qualifier {
	QUALIFY_TRACE,
	QUALIFY_TRACE_FDS,
	QUALIFY_ABBREV,
	QUALIFY_VERBOSE,
	QUALIFY_RAW,
	QUALIFY_SIGNAL,
	QUALIFY_STATUS,
	QUALIFY_QUIET,
	QUALIFY_READ,
	QUALIFY_WRITE,
	QUALIFY_FAULT,
	QUALIFY_INJECT,
	QUALIFY_DECODE_FDS,
	QUALIFY_DECODE_PIDS,
	QUALIFY_NAMESPACE,
	QUALIFY_KVM,
	QUALIFIERS
};

extern const struct word qualifier_words[];
/* The members of a qualifier's set; NULL unless they are a fixed list. */
const struct word *qualifier_members(enum qualifier qualifier);

/* Both log, and return -EUSAGE. A later set replaces an earlier one; rules add up. */
int qualify(struct sys_settings *settings, enum qualifier qualifier, const char *value);
/* "[QUALIFIER=]VALUE" */
int qualify_expression(struct sys_settings *settings, const char *expression);
