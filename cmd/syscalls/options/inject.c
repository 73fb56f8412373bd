#include "cmd/syscalls/options/inject.h"

#include "core/base/log.h"
#include "core/base/parse.h"

#include <inttypes.h>

const struct word inject_keys[] = {
	{ "error", INJECT_ERROR },
	{ "retval", INJECT_RETVAL },
	{ "signal", INJECT_SIGNAL },
	{ "syscall", INJECT_SYSCALL },
	{ "delay_enter", INJECT_DELAY_ENTER },
	{ "delay_exit", INJECT_DELAY_EXIT },
	{ "poke_enter", INJECT_POKE_ENTER },
	{ "poke_exit", INJECT_POKE_EXIT },
	{ "short", INJECT_SHORT },
	{ "fd", INJECT_FD },
	{ "when", INJECT_WHEN },
	{},
};

/* FIRST[..LAST][+[STEP]] */
static int parse_when(struct inject_rule *rule, const char *text)
{
	_cleanup_(freep) char *copy = xstrdup(text);
	char *step = strchr(copy, '+'), *last;

	if (step)
		*step++ = '\0';
	last = strstr(copy, "..");
	if (last)
		*last = '\0';
	rule->step = 1;
	if (parse_uint(copy, 1, UINT32_MAX, &rule->first)) {
		rule->last = step ? UINT64_MAX : rule->first;
		if ((!last || parse_uint(last + 2, rule->first, UINT32_MAX, &rule->last)) &&
		    (!step || !*step || parse_uint(step, 1, UINT32_MAX, &rule->step)))
			return 0;
	}
	return log_usage("when= takes FIRST[..LAST][+[STEP]], counted from 1, as in 3, 2..5 or "
			 "1+2; not '%s'.",
			 text);
}

static int parse_result(struct inject_rule *rule, const char *text)
{
	char *end;

	errno = 0;
	rule->result = strtoull(text, &end, 0);
	if (end == text || *end || errno)
		return log_usage("retval= takes a number, not '%s'.", text);
	if (rule->result < 0 && rule->result >= -ERRNO_MAX)
		log_note("the program will take retval=%s for error %d.", text, (int)-rule->result);
	return 0;
}

static int parse_substitute(struct inject_rule *rule, const char *name)
{
	const struct sys_call *call =
		sys_call_by_name(ABI_NATIVE, name) ?: sys_call_by_name(ABI_COMPAT, name);

	if (!call || !(call->signature->classes & CLASS_PURE))
		return log_usage("syscall= takes a call of the class %%pure, such as getpid, "
				 "not '%s'.",
				 name);
	rule->substitute = xstrdup(name);
	return 0;
}

static int parse_pokes(struct inject_rule *rule, char *list, bool at_exit)
{
	for (const char *text; (text = strsep(&list, ","));) {
		vec_push(&rule->pokes, { .at_exit = at_exit });
		if (!poke_parse(&rule->pokes.items[rule->pokes.count - 1], text))
			return log_usage(
				"'%s' is not a poke. Give @arg1 to @arg6 and up to %d bytes "
				"in hex, as in @arg2=0a1b.",
				text, POKE_MAX);
	}
	return 0;
}

static int parse_value(struct inject_rule *rule, enum inject_key key, char *value)
{
	int error = 0, err;

	switch (key) {
	case INJECT_ERROR:
		err = word_parse_errno(value, &error);
		rule->result = -error;
		return err;
	case INJECT_RETVAL:
		return parse_result(rule, value);
	case INJECT_SIGNAL:
		return word_parse_signal(value, &rule->signal);
	case INJECT_SYSCALL:
		return parse_substitute(rule, value);
	case INJECT_DELAY_ENTER:
		rule->delays = true;
		return word_parse_delay("delay_enter=", value, &rule->enter_delay);
	case INJECT_DELAY_EXIT:
		rule->delays = true;
		return word_parse_delay("delay_exit=", value, &rule->exit_delay);
	case INJECT_POKE_ENTER:
	case INJECT_POKE_EXIT:
		return parse_pokes(rule, value, key == INJECT_POKE_EXIT);
	case INJECT_SHORT:
		rule->shortens = true;
		if (!parse_size(value, &rule->short_size))
			return log_usage("short= takes a number of bytes, not '%s'.", value);
		return 0;
	case INJECT_FD:
		return word_parse_fds(value, &rule->fds);
	default:
		return parse_when(rule, value);
	}
}

int inject_size_register(const struct sys_call *call)
{
	static const struct word others[] = { { "getrandom", 1 },
					      { "tee", 2 },
					      { "sendfile", 3 },
					      { "sendfile64", 3 },
					      { "copy_file_range", 4 },
					      { "splice", 4 },
					      {} };
	const struct word *other;

	/* Inside socketcall the arguments are not in registers. */
	if (!call || call->index >= SYS_NR_LIMIT || call->signature->classes & CALL_MMSGHDR)
		return -1;
	if (call->signature->classes & (CALL_READS | CALL_WRITES))
		return call->signature->classes & CALL_MSGHDR ? 1 : 2;
	other = word_find(others, call->name);
	return other ? (int)other->value : -1;
}

static bool can_shorten_any(const struct call_set *set)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		sys_for_each_call(call, abi)
			if (call_set_has_call(set, abi, call) && inject_size_register(call) >= 0)
				return true;
	return false;
}

/* `given` has a bit for each enum inject_key. */
static int check_rule(struct inject_rule *rule, unsigned int given, bool fault)
{
	const unsigned int conditions = 1 << INJECT_FD | 1 << INJECT_WHEN;
	const unsigned int results = 1 << INJECT_ERROR | 1 << INJECT_RETVAL;

	if (fault && given & ~(conditions | 1 << INJECT_ERROR))
		return log_usage("'%s': fault= takes only error=, fd= and when=. Use inject=.",
				 rule->text);
	if ((given & results) == results)
		return log_usage("'%s' has both error= and retval=. Keep one.", rule->text);
	rule->has_result = fault || given & results;
	if (rule->substitute && !rule->has_result)
		return log_usage("'%s': syscall= needs error= or retval= as well.", rule->text);
	if (rule->shortens && rule->has_result)
		return log_usage(
			"'%s': short= lets the call run, so it excludes error= and retval=.",
			rule->text);
	if (rule->shortens && !can_shorten_any(&rule->calls))
		return log_usage(
			"'%s': short= is for calls that move bytes, such as read or write.",
			rule->text);
	if (!fault && !(given & ~conditions))
		return log_usage("'%s' injects nothing. Add an action, such as :error=EIO, "
				 ":retval=0, :signal=USR1, :delay_enter=1s or :short=1.",
				 rule->text);
	return 0;
}

int inject_rule_parse(struct inject_rule **result, const char *text, bool fault)
{
	struct inject_rule *rule = *result = xnew(struct inject_rule);
	_cleanup_(freep) char *copy = xstrdup(text);
	char *rest = copy, *value;
	unsigned int given = 0, key;

	*rule = (struct inject_rule){
		.text = xasprintf("%s=%s", fault ? "fault" : "inject", text),
		.first = 1,
		.last = UINT64_MAX,
		.step = 1,
		.result = -ENOSYS,
	};
	if (word_parse_calls(strsep(&rest, ":"), &rule->calls))
		return -EUSAGE;
	while (rest && (value = strtok_r(rest, ":", &rest))) {
		const char *name = strsep(&value, "=");

		if (word_parse(inject_keys, "part of an injection rule", name, &key))
			return -EUSAGE;
		if (!value)
			return log_usage("'%s': %s needs a value, after =.", rule->text, name);
		if (given & 1 << key && key != INJECT_WHEN)
			return log_usage("'%s' has %s= twice. Keep one, or make two rules.",
					 rule->text, name);
		given |= 1 << key;
		if (parse_value(rule, key, value))
			return -EUSAGE;
	}
	return check_rule(rule, given, fault);
}

void inject_rule_free(struct inject_rule *rule)
{
	vec_for_each(poke, &rule->pokes)
		strbuf_deinit(&poke->data);
	vec_deinit(&rule->pokes);
	vec_deinit(&rule->fds.listed);
	free(rule->substitute);
	free(rule->text);
	free(rule);
}

static bool is_listed(const struct file_ref *file, void *fds)
{
	return fd_list_has(fds, file->fd);
}

bool inject_rule_matches(const struct inject_rule *rule, const struct sys_regs *regs)
{
	bool only_shortens = rule->shortens && !rule->signal && !rule->delays && !rule->pokes.count;

	return call_set_has_call(&rule->calls, regs->abi, regs->call) &&
	       (!only_shortens || inject_size_register(regs->call) >= 0) &&
	       (!rule->fds.given || sys_regs_files(regs, is_listed, (void *)&rule->fds));
}

int inject_check_pokes(const inject_rules *rules, const struct call_set *traced)
{
	vec_for_each(rule, rules) {
		vec_for_each(poke, &(*rule)->pokes) {
			const struct sys_call *call =
				poke_find_misfit(poke, &(*rule)->calls, traced);

			if (call)
				return log_usage("'%s': %s has no pointer as argument %u. "
						 "Poke another argument, or leave that call out.",
						 (*rule)->text, call->name, poke->arg + 1);
		}
	}
	return 0;
}

void inject_warn_untraced(const inject_rules *rules, const struct call_set *traced)
{
	vec_for_each(rule, rules)
		if (!call_set_intersects(&(*rule)->calls, traced))
			log_note("warning: '%s' will never fire: its calls are not traced. "
				 "Add them to -e trace=.",
				 (*rule)->text);
}

void inject_warn_unfired(const inject_rules *rules, const struct call_set *traced, bool follow)
{
	vec_for_each(each, rules) {
		const struct inject_rule *rule = *each;

		if (rule->fired || !call_set_intersects(&rule->calls, traced))
			continue;
		if (!rule->matched)
			log_note("warning: '%s' never fired: no traced call matched it.%s",
				 rule->text, follow ? "" : " Threads and children need -f.");
		else
			log_note("warning: '%s' never fired: %" PRIu64 " matched, but %s.",
				 rule->text, rule->matched,
				 rule->first == 1 ?
					 "none was longer than short=" :
					 "when= counts in each thread and for each system call");
	}
}
