/* Condensing what libdw reads in .eh_frame and .debug_frame into a rule. */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/object.h"

/*
 * Also says for how many bytes it holds. Where nothing describes the address, that is RULE_NONE for
 * one byte: libdw cannot say where a gap ends. What a rule cannot express is RULE_UNSUPPORTED.
 */
struct unwind_rule cfi_find_rule(struct object *object, uint64_t addr, uint64_t *size);
