#include "cmd/syscalls/options/words.h"

#include "core/base/clock.h"
#include "core/base/log.h"
#include "core/base/names.h"
#include "core/base/near.h"
#include "core/base/parse.h"
#include "core/base/regex.h"

#include <ctype.h>
#include <limits.h>
#include <regex.h>

const struct word *word_find(const struct word *words, const char *text)
{
	for (; words->text; words++)
		if (!strcasecmp(words->text, text))
			return words;
	return NULL;
}

int word_parse(const struct word *words, const char *what, const char *text, unsigned int *value)
{
	_cleanup_(near_deinit) struct near near = { .word = text };
	_cleanup_(strbuf_deinit) struct strbuf choices = {};
	const struct word *found = word_find(words, text);

	if (found) {
		*value = found->value;
		return 0;
	}
	for (const struct word *word = words; word->text; word++) {
		near_offer(&near, word->text);
		if (word == words || word->value != word[-1].value)
			strbuf_printf(&choices, "%s%s", word == words ? "" : ", ", word->text);
	}
	if (near.count)
		return log_usage("'%s' is not %s.%s", text, what, near_hint(&near));
	return log_usage("'%s' is not %s. Choose from: %s.", text, what, strbuf_str(&choices));
}

/* Pass each member to `add`, and say whether the set is everything but those. */
static int parse_set(const char *text, int (*add)(char *member, void *set), void *set,
		     bool *negated)
{
	size_t marks = strspn(text, "!");
	_cleanup_(freep) char *copy = xstrdup(text + marks);
	char *rest = copy, *member;
	bool empty = true;

	*negated = (marks % 2) ^ !strcmp(copy, "all");
	if (!strcmp(copy, "all") || !strcmp(copy, "none"))
		return 0;
	while ((member = strtok_r(rest, ",", &rest))) {
		int err = add(member, set);

		if (err)
			return err;
		empty = false;
	}
	return empty ? log_usage("the set '%s' is empty. List its members, or write none.", text) :
		       0;
}

struct flag_set {
	const struct word *words;
	const char *what;
	unsigned int flags;
};

static int add_flag(char *member, void *context)
{
	struct flag_set *set = context;
	unsigned int flag = 0;
	int err = word_parse(set->words, set->what, member, &flag);

	set->flags |= flag;
	return err;
}

int word_parse_flags(const struct word *words, const char *what, const char *text,
		     unsigned int *flags)
{
	struct flag_set set = { words, what };
	unsigned int all = 0;
	bool negated;
	int err = parse_set(text, add_flag, &set, &negated);

	for (; words->text; words++)
		all |= words->value;
	*flags = negated ? all & ~set.flags : set.flags;
	return err;
}

/* One member of a set of calls: a pattern, a class, a number or a name. */
struct call_match {
	const char *name;
	regex_t *pattern;
	uint32_t classes;
	uint64_t number;
};

static bool call_matches(const struct call_match *match, const struct sys_call *call)
{
	if (match->pattern)
		return !regexec(match->pattern, call->name, 0, NULL, 0);
	return call->signature->classes & match->classes || !strcmp(call->name, match->name);
}

static int refuse_call(const char *member)
{
	_cleanup_(near_deinit) struct near near = { .word = member };

	if (*member == '/')
		return log_usage("no system call matches '%s'. Put ? before it to allow that.",
				 member);
	for (const struct name *class = sys_class_names.list; class->text; class ++)
		near_offer(&near, class->text);
	for (enum abi abi = 0; *member != '%' && abi < ABI_COUNT; abi++)
		sys_for_each_call(call, abi)
			near_offer(&near, call->name);
	return log_usage("'%s' is not a %s.%s", member,
			 *member == '%' ? "class of system calls" : "system call",
			 near.count ? near_hint(&near) :
				      " See syscalls(2) and ktrace-syscalls(1).");
}

static int add_calls(char *member, void *set)
{
	static const struct word abi_words[] = { { "64", 1 << ABI_NATIVE },
						 OTHER_PERSONALITIES,
						 {} };
	size_t optional = strspn(member, "?");
	char *suffix = strrchr(member, '@');
	struct call_match match = { .name = member + optional };
	unsigned int abis = UINT_MAX;
	bool found = false, all, numbered;
	regex_t pattern;

	if (suffix) {
		*suffix++ = '\0';
		if (word_parse(abi_words, "a personality", suffix, &abis))
			return -EUSAGE;
	}
	if (*match.name == '/') {
		if (regex_compile(&pattern, match.name + 1, REG_NOSUB))
			return -EUSAGE;
		match.pattern = &pattern;
	}
	for (const struct name *class = sys_class_names.list; class->text; class ++)
		if (!strcmp(class->text, match.name))
			match.classes = class->value;
	all = !strcmp(match.name, "all");
	numbered = parse_uint(match.name, 0, SYS_NR_LIMIT - 1, &match.number);

	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		if (!(abis & 1 << abi))
			continue;
		if (all)
			call_set_add(set, abi, CALL_SET_UNKNOWN);
		sys_for_each_call(call, abi) {
			if (all ||
			    (numbered ? call->index == match.number : call_matches(&match, call))) {
				call_set_add(set, abi, call->index);
				found = true;
			}
		}
	}
	if (match.pattern)
		regfree(&pattern);
	if (found || optional || !abis)
		return 0;
	if (suffix &&
	    (sys_call_by_name(ABI_NATIVE, member) || sys_call_by_name(ABI_COMPAT, member)))
		return log_usage("there is no %s-bit call '%s'. Leave out @%s.", suffix, member,
				 suffix);
	return refuse_call(member);
}

int word_parse_calls(const char *text, struct call_set *set)
{
	bool negated;
	int err;

	*set = (struct call_set){};
	err = parse_set(text, add_calls, set, &negated);
	if (negated)
		call_set_invert(set);
	return err;
}

int word_parse_signal(const char *text, int *signal)
{
	const char *bare = strncasecmp(text, "SIG", 3) ? text : text + 3;
	_cleanup_(freep) char *full = xasprintf("SIG%s", bare);
	_cleanup_(near_deinit) struct near near = { .word = full };
	uint64_t number;

	if (parse_uint(text, 1, SIGNAL_MAX, &number)) {
		*signal = number;
		return 0;
	}
	for (char *letter = full; *letter; letter++)
		*letter = toupper((unsigned char)*letter);
	/* The names that lines show come first: their SIGRTMIN is 32, and kill(1)'s is 34. */
	for (*signal = 1; *signal <= SIGNAL_MAX; ++*signal) {
		const char *shown = sys_signal_name(*signal) ?: "";
		char name[SIGNAL_NAME_MAX];

		if (!strcmp(full, shown) || !strcmp(full, signal_name(*signal, name)))
			return 0;
		near_offer(&near, shown);
	}
	return log_usage("'%s' is not a signal.%s", text,
			 near.count && !isdigit((unsigned char)*text) ?
				 near_hint(&near) :
				 " Give a name or a number from 1 to 64.");
}

static int add_signal(char *member, void *context)
{
	uint64_t *set = context, number;
	int signal;

	/* strace takes these numbers, which no signal has. */
	if (!strcmp(member, "0") || parse_uint(member, SIGNAL_MAX + 1, UINT8_MAX, &number))
		return 0;
	if (word_parse_signal(member, &signal))
		return -EUSAGE;
	*set |= signal_bit(signal);
	return 0;
}

int word_parse_signals(const char *text, uint64_t *set)
{
	bool negated;
	int err;

	*set = 0;
	err = parse_set(text, add_signal, set, &negated);
	if (negated)
		*set = ~*set;
	return err;
}

static int add_fd(char *member, void *context)
{
	struct fd_list *set = context;
	uint64_t fd;

	if (!parse_uint(member, 0, INT_MAX, &fd))
		return log_usage("'%s' is not a descriptor. Give numbers, as in 1,2.", member);
	vec_push(&set->listed, fd);
	return 0;
}

int word_parse_fds(const char *text, struct fd_list *set)
{
	set->listed.count = 0;
	set->given = true;
	return parse_set(text, add_fd, set, &set->negated);
}

int word_parse_errno(const char *text, int *error)
{
	static const struct word synonyms[] = { { "EWOULDBLOCK", EWOULDBLOCK },
						{ "ENOTSUP", ENOTSUP },
						{ "EDEADLOCK", EDEADLOCK },
						{} };
	_cleanup_(near_deinit) struct near near = { .word = text };
	const struct word *synonym = word_find(synonyms, text);
	uint64_t number;

	if (synonym || parse_uint(text, 1, ERRNO_MAX, &number)) {
		*error = synonym ? synonym->value : number;
		return 0;
	}
	for (*error = 1; *error <= ERRNO_MAX; ++*error) {
		const char *name = sys_errno_name(*error);

		if (name && !strcasecmp(name, text))
			return 0;
		if (name)
			near_offer(&near, name);
	}
	return log_usage("'%s' is not an errno.%s", text,
			 near.count && !isdigit((unsigned char)*text) ?
				 near_hint(&near) :
				 " Give a name such as ENOENT, or a number from 1 to 4095.");
}

int word_parse_delay(const char *what, const char *text, uint64_t *ns)
{
	static const struct word units[] = { { "", NS_PER_US },	  { "s", NS_PER_SEC },
					     { "ms", NS_PER_MS }, { "us", NS_PER_US },
					     { "ns", 1 },	  {} };
	char *end;
	double value = strtod(text, &end);
	const struct word *unit = word_find(units, end);

	if (end == text || !unit || !(value >= 0 && value * unit->value < 0x1p62))
		return log_usage("%s takes a time such as 500us, 20ms or 1.5s, not '%s'.", what,
				 text);
	*ns = value * unit->value;
	return 0;
}
