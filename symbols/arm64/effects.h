/*
 * What a run of instructions does to sp, x29 and x30, in terms of their values at its start. That
 * turns a rule for the end of the run into one for its start.
 */
#pragma once

#include "bpf/unwind/rule.h"

#include <stdbool.h>
#include <stdint.h>

#define EFFECTS_STORES 4

struct effects_value {
	enum {
		VALUE_UNKNOWN,
		VALUE_SUM,  /* `reg` + `offset` */
		VALUE_SLOT, /* the word that was there */
	} kind;
	uint8_t reg;
	int64_t offset;
};

struct effects {
	struct effects_value regs[UNWIND_REGS - UNWIND_FP];
	/* Those of x29 and x30. */
	struct {
		struct effects_value addr, value;
	} stores[EFFECTS_STORES];
	unsigned int store_count;
	bool is_lost;
};

struct effects effects_none(void);
void effects_add(struct effects *effects, uint32_t insn);
/* False, leaving the rule alone, if too little is known. */
bool effects_undo(const struct effects *effects, struct unwind_rule *rule);
/* The rule for the end of a run that began with no frame. False if too little is known. */
bool effects_from_entry(const struct effects *effects, struct unwind_rule *rule);
