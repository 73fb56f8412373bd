/* Completion of the words in qualifying expressions. */
#include "cmd/syscalls/options/options.h"
#include "core/base/text.h"

/* Each candidate is the whole argument: what is already typed, then one more word. */
struct candidates {
	const char *typed;
	strvec *words;
};

static void suggest(const struct candidates *candidates, const char *at, const char *word,
		    const char *suffix)
{
	if (word && starts_with(word, at))
		vec_push(candidates->words, xasprintf("%.*s%s%s", (int)(at - candidates->typed),
						      candidates->typed, word, suffix));
}

/* Synonyms are left out. */
static void suggest_words(const struct candidates *candidates, const char *at,
			  const struct word *words, const char *suffix)
{
	for (const struct word *word = words; word && word->text; word++)
		if (word == words || word->value != word[-1].value)
			suggest(candidates, at, word->text, suffix);
}

static const char *last_member(const char *set)
{
	const char *comma = strrchr(set, ',');

	set = comma ? comma + 1 : set;
	return set + strspn(set, "!?");
}

static void suggest_calls(const struct candidates *candidates, const char *at)
{
	for (const struct name *class = sys_class_names.list; class->text; class ++)
		if (*class->text == '%')
			suggest(candidates, at, class->text, "");
	sys_for_each_call(call, ABI_NATIVE)
		suggest(candidates, at, call->name, "");
	sys_for_each_call(call, ABI_COMPAT)
		if (ARCH_COMPAT_IS_TRACED && !sys_call_by_name(ABI_NATIVE, call->name))
			suggest(candidates, at, call->name, "");
}

static void suggest_signals(const struct candidates *candidates, const char *at)
{
	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		const char *name = sys_signal_name(signal);

		suggest(candidates, at, name, "");
		if (name && *at)
			suggest(candidates, at, name + strlen("SIG"), "");
	}
}

static void suggest_rule(const struct candidates *candidates, const char *rule)
{
	const char *part = strrchr(rule, ':'), *value = part ? strchr(part, '=') : NULL;

	if (!part) {
		suggest_calls(candidates, last_member(rule));
	} else if (!value) {
		suggest_words(candidates, part + 1, inject_keys, "=");
	} else if (starts_with(part, ":signal=")) {
		suggest_signals(candidates, value + 1);
	} else if (starts_with(part, ":error=")) {
		for (int error = 1; error <= ERRNO_MAX; error++)
			suggest(candidates, value + 1, sys_errno_name(error), "");
	}
}

static void suggest_set(const struct candidates *candidates, enum qualifier qualifier,
			const char *set)
{
	switch (qualifier) {
	case QUALIFY_TRACE:
	case QUALIFY_ABBREV:
	case QUALIFY_VERBOSE:
	case QUALIFY_RAW:
		suggest_calls(candidates, last_member(set));
		break;
	case QUALIFY_SIGNAL:
		suggest_signals(candidates, last_member(set));
		break;
	case QUALIFY_FAULT:
	case QUALIFY_INJECT:
		suggest_rule(candidates, set);
		break;
	default:
		suggest_words(candidates, last_member(set), qualifier_members(qualifier), "");
	}
}

static void suggest_expression(const struct candidates *candidates, const char *expression)
{
	const char *equals = strchrnul(expression, '=');
	_cleanup_(freep) char *name = xstrndup(expression, equals - expression);
	const struct word *qualifier = word_find(qualifier_words, name);

	if (!*equals) {
		suggest_words(candidates, expression, qualifier_words, "=");
		if (*expression)
			suggest_set(candidates, QUALIFY_TRACE, expression);
	} else if (qualifier) {
		suggest_set(candidates, qualifier->value, equals + 1);
	}
}

void syscalls_complete(const char *placeholder, const char *prefix, strvec *words)
{
	static const struct word sets[] = {
		{ "CALLS", QUALIFY_TRACE },	      { "SIGNALS", QUALIFY_SIGNAL },
		{ "STATUSES", QUALIFY_STATUS },	      { "MESSAGES", QUALIFY_QUIET },
		{ "FD-DETAILS", QUALIFY_DECODE_FDS }, { "ID-DETAILS", QUALIFY_DECODE_PIDS },
		{ "RULE", QUALIFY_INJECT },	      {},
	};
	const struct candidates candidates = { prefix, words };
	const struct word *set;

	if (!placeholder)
		return;
	set = word_find(sets, placeholder);
	if (set)
		suggest_set(&candidates, set->value, prefix);
	else if (!strcmp(placeholder, "EXPR"))
		suggest_expression(&candidates, prefix);
	else if (starts_with(placeholder, "COLUMN"))
		suggest_words(&candidates, last_member(prefix), summary_columns, "");
	else if (!strcmp(placeholder, "execve"))
		suggest(&candidates, prefix, placeholder, "");
}
