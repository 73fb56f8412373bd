#include "cmd/syscalls/options/settings.h"

#include "core/base/stall.h"

#include <signal.h>

#define RESULT_COLUMN 40

void sys_settings_init(struct sys_settings *settings)
{
	call_set_invert(&settings->filter.calls);
	settings->filter.signals = UINT64_MAX;
	settings->filter.statuses = SYS_ANY_STATUS;
	call_set_invert(&settings->format.abbrev);
	call_set_invert(&settings->format.verbose);
	settings->format.string_limit = STRING_LIMIT_DEFAULT;
	settings->format.column = RESULT_COLUMN;
	settings->summary = (struct sys_summary_format){
		.sort = SYS_COLUMN_TIME,
		.columns = { SYS_COLUMN_PERCENT, SYS_COLUMN_TIME, SYS_COLUMN_AVERAGE,
			     SYS_COLUMN_CALLS, SYS_COLUMN_ERRORS, SYS_COLUMN_NAME },
	};
}

void sys_settings_deinit(struct sys_settings *settings)
{
	vec_deinit(&settings->launch.environment);
	vec_deinit(&settings->launch.groups);
	strvec_deinit(&settings->filter.paths);
	strvec_deinit(&settings->filter.trees);
	vec_deinit(&settings->filter.fds.listed);
	vec_deinit(&settings->format.dump_reads.listed);
	vec_deinit(&settings->format.dump_writes.listed);
	vec_for_each(rule, &settings->injections)
		inject_rule_free(*rule);
	vec_deinit(&settings->injections);
}

bool sys_signal_ends_trace(const struct sys_settings *settings, int code)
{
	if (settings->interruptible != SYS_INTERRUPT_DEFAULT)
		return settings->interruptible < SYS_INTERRUPT_NEVER;
	if (settings->daemon)
		return false;
	if (!settings->common.output.path || !settings->common.target.program)
		return true;
	return !settings->as_strace && (code != SI_KERNEL || stall_is_waiting());
}
