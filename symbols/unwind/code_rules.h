/*
 * The rules of a file's code: those of its unwind information and, where that is missing or
 * inexact, what its instructions show. The processor's folder answers.
 */
#pragma once

#include "bpf/unwind/rule.h"
#include "symbols/object.h"

struct code_rules;

struct code_rules *code_rules_new(struct object *object);
void code_rules_free(struct code_rules *rules);
/* As cfi_find_rule(). */
struct unwind_rule code_rules_find(struct code_rules *rules, uint64_t addr, uint64_t *size);
