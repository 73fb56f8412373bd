#include "symbols/runtime/go/rules.h"

bool go_layout_read(struct go_layout *layout, struct go_table *table)
{
	return false;
}

struct go_rules *go_rules_new(struct go_table *table)
{
	return NULL;
}

void go_rules_free(struct go_rules *rules)
{
}

bool go_rules_find(struct go_rules *rules, uint64_t addr, struct unwind_rule *rule, uint64_t *size)
{
	return false;
}
