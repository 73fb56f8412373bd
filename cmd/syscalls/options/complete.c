/* Completion of the words in qualifying expressions. */
#include "cmd/syscalls/options/inject.h"
#include "cmd/syscalls/options/options.h"
#include "core/base/text.h"

/* Each offer is the whole argument: what is already typed, then one more word. */
struct offers {
	const char *typed;
	strvec *words;
};

static void offer(const struct offers *offers, const char *at, const char *word, const char *suffix)
{
	if (word && starts_with(word, at))
		vec_push(offers->words, xasprintf("%.*s%s%s", (int)(at - offers->typed),
						  offers->typed, word, suffix));
}

/* Synonyms are left out. */
static void offer_words(const struct offers *offers, const char *at, const struct word *words,
			const char *suffix)
{
	for (const struct word *word = words; word && word->text; word++)
		if (word == words || word->value != word[-1].value)
			offer(offers, at, word->text, suffix);
}

static const char *last_member(const char *set)
{
	const char *comma = strrchr(set, ',');

	set = comma ? comma + 1 : set;
	return set + strspn(set, "!?");
}

static void offer_calls(const struct offers *offers, const char *at)
{
	for (const struct name *class = sys_class_names.list; class->text; class ++)
		if (*class->text == '%')
			offer(offers, at, class->text, "");
	sys_for_each_call(call, ABI_X86_64)
		offer(offers, at, call->name, "");
	sys_for_each_call(call, ABI_I386)
		if (!sys_call_by_name(ABI_X86_64, call->name))
			offer(offers, at, call->name, "");
}

static void offer_signals(const struct offers *offers, const char *at)
{
	for (int signal = 1; signal <= SIGNAL_MAX; signal++) {
		const char *name = sys_signal_name(signal);

		offer(offers, at, name, "");
		if (name && *at)
			offer(offers, at, name + strlen("SIG"), "");
	}
}

static void offer_rule(const struct offers *offers, const char *rule)
{
	const char *part = strrchr(rule, ':'), *value = part ? strchr(part, '=') : NULL;

	if (!part) {
		offer_calls(offers, last_member(rule));
	} else if (!value) {
		offer_words(offers, part + 1, inject_keys, "=");
	} else if (starts_with(part, ":signal=")) {
		offer_signals(offers, value + 1);
	} else if (starts_with(part, ":error=")) {
		for (int error = 1; error <= ERRNO_MAX; error++)
			offer(offers, value + 1, sys_errno_name(error), "");
	}
}

static void offer_set(const struct offers *offers, enum qualifier qualifier, const char *set)
{
	switch (qualifier) {
	case QUALIFY_TRACE:
	case QUALIFY_ABBREV:
	case QUALIFY_VERBOSE:
	case QUALIFY_RAW:
		offer_calls(offers, last_member(set));
		break;
	case QUALIFY_SIGNAL:
		offer_signals(offers, last_member(set));
		break;
	case QUALIFY_FAULT:
	case QUALIFY_INJECT:
		offer_rule(offers, set);
		break;
	default:
		offer_words(offers, last_member(set), qualifier_members(qualifier), "");
	}
}

static void offer_expression(const struct offers *offers, const char *expression)
{
	const char *equals = strchrnul(expression, '=');
	_cleanup_(freep) char *name = xstrndup(expression, equals - expression);
	const struct word *qualifier = word_find(qualifier_words, name);

	if (!*equals) {
		offer_words(offers, expression, qualifier_words, "=");
		if (*expression)
			offer_set(offers, QUALIFY_TRACE, expression);
	} else if (qualifier) {
		offer_set(offers, qualifier->value, equals + 1);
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
	const struct offers offers = { prefix, words };
	const struct word *set;

	if (!placeholder)
		return;
	set = word_find(sets, placeholder);
	if (set)
		offer_set(&offers, set->value, prefix);
	else if (!strcmp(placeholder, "EXPR"))
		offer_expression(&offers, prefix);
	else if (starts_with(placeholder, "COLUMN"))
		offer_words(&offers, last_member(prefix), summary_columns, "");
	else if (!strcmp(placeholder, "execve"))
		offer(&offers, prefix, placeholder, "");
}
