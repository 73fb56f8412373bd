/* How to unwind Go's code. */
#pragma once

#include "bpf/runtime/go.h"
#include "bpf/unwind/rule.h"
#include "symbols/runtime/go/pclntab.h"

/* The processor's folder reads it out of the runtime's assembly. False if that is not as we know
 * it. */
bool go_layout_read(struct go_layout *layout, struct go_table *table);

struct go_rules;

struct go_rules *go_rules_new(struct go_table *table);
void go_rules_free(struct go_rules *rules);
/* As the `find_rule` of a struct runtime_ops. */
bool go_rules_find(struct go_rules *rules, uint64_t addr, struct unwind_rule *rule, uint64_t *size);
