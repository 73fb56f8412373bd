#include "cmd/stacks/weigh/contexts.h"

#include "cmd/stacks/probe/pattern.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "symbols/kernel/kallsyms.h"

#include <errno.h>

#define FUNCTION_PADDING 16

/* A stack's innermost timer or interrupt decides. Some of these are inlined in some builds. */
static enum stack_context context_of(const char *name)
{
	const char *const *const functions[] = {
		[CONTEXT_SOFTIRQ] = WORDS("handle_softirqs", "__do_softirq"),
		[CONTEXT_INTERRUPT] = WORDS(ARCH_INTERRUPT_ENTRIES),
		[CONTEXT_TIMER] =
			WORDS("__hrtimer_run_queues", "hrtimer_interrupt", "hrtimer_run_softirq",
			      "call_timer_fn", "run_timer_softirq"),
	};

	for (size_t context = CONTEXT_SOFTIRQ; context < ARRAY_SIZE(functions); context++)
		for (const char *const *wildcard = functions[context]; *wildcard; wildcard++)
			if (**wildcard == *name && wildcard_matches(*wildcard, name))
				return context;
	return CONTEXT_TASK;
}

int contexts_find(struct waits_config *config)
{
	_cleanup_(kallsyms_freep) struct kallsyms *table = NULL;
	struct context_code *last = NULL;
	int err = kallsyms_load(&table);

	if (err)
		return err;
	vec_for_each(symbol, kallsyms_all(table)) {
		enum stack_context context =
			symbol->module ? CONTEXT_TASK : context_of(symbol->name);

		if (!context)
			continue;
		/* Neighbours have at most some padding between them. */
		if (last && last->context == context &&
		    symbol->addr <= last->start + last->size + FUNCTION_PADDING) {
			last->size = symbol->addr + symbol->size - last->start;
		} else if (config->context_count < WAITS_CONTEXTS_MAX) {
			last = &config->contexts[config->context_count++];
			*last = (struct context_code){ symbol->addr, symbol->size, context };
		} else {
			return log_error(
				-E2BIG,
				"this kernel has too many entries for interrupts to tell them from tasks. Drop --wakers.");
		}
	}
	return 0;
}
