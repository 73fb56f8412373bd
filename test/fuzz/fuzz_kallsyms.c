/* Text in the form of /proc/kallsyms. */
#include "core/base/alloc.h"
#include "symbols/kernel/kallsyms.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = kallsyms_new();
	_cleanup_(freep) char *text = xstrndup((const char *)data, size);
	const struct ksym *all;
	size_t count;

	kallsyms_add_text(table, text);
	kallsyms_seal(table);
	all = kallsyms_all(table)->items;
	count = kallsyms_all(table)->count;
	for (size_t i = 0; i < count; i++) {
		const struct ksym *found = kallsyms_at(table, all[i].addr);

		assert(!i || all[i - 1].addr <= all[i].addr);
		assert(!found || found->addr == all[i].addr);
		assert(kallsyms_next_named(table, all[i].name, NULL) ==
		       kallsyms_find(table, all[i].name));
	}
	return 0;
}
