#include "core/trace/pattern.h"

#include "core/base/alloc.h"
#include "core/base/log.h"

#include <ctype.h>
#include <string.h>

#define REPEATS_MAX 256

/* The first colon that is not part of a "::". */
static const char *find_separator(const char *text)
{
	while ((text = strchr(text, ':')) && text[1] == ':')
		text += strspn(text, ":");
	return text;
}

static int split(struct pattern *pattern)
{
	const char *text = pattern->text, *colon = NULL;
	char prefix = '\0';

	if (text[0] && text[1] == ':' && strchr("ptu", text[0])) {
		prefix = text[0];
		text += 2;
		colon = strchr(text, ':');
		if (!colon && prefix != 'p')
			return log_usage("'%s' lacks a part. Write %s.", pattern->text,
					 prefix == 't' ? "t:CATEGORY:EVENT" : "u:LIBRARY:PROBE");
	} else {
		colon = find_separator(text);
		if (!colon && strstr(text, "::"))
			return log_usage(
				"'%s' names no library. Write LIBRARY:%s, or p::FUNCTION for the kernel.",
				text, text);
	}
	pattern->scope = xstrndup(text, colon ? colon - text : 0);
	pattern->name = xstrdup(colon ? colon + 1 : text);
	if (prefix == 't')
		pattern->kind = PATTERN_TRACEPOINT;
	else if (prefix == 'u')
		pattern->kind = PATTERN_USDT;
	else
		pattern->kind = *pattern->scope ? PATTERN_USER : PATTERN_KERNEL;
	if (!*pattern->name)
		return log_usage(
			"the pattern '%s' names no function or event. Give a name, such as submit_bio or c:malloc.",
			pattern->text);
	return 0;
}

/* libc expands each repeat, and backtracks for a back reference: either can take for ever. */
static bool is_tractable(const char *regex)
{
	uint64_t copies = 1;

	for (const char *at = regex; *at && copies <= REPEATS_MAX; at++) {
		if (strchr("*+?}", *at) && at[1] && strchr("*+?{", at[1]))
			return false;
		if (*at == '\\' && at[1]) {
			if (isdigit((unsigned char)*++at))
				return false;
		} else if (*at == '{') {
			char *end;
			unsigned long most = strtoul(at + 1, &end, 10);

			if (*end == ',')
				most = MAX(most, strtoul(end + 1, NULL, 10));
			copies *= MIN(most, REPEATS_MAX) + 1;
		} else if (*at == '+' && at > regex && at[-1] == ')') {
			copies *= 2;
		}
	}
	return copies <= REPEATS_MAX;
}

static int compile(struct pattern *pattern)
{
	char why[128];
	int err;

	if (!is_tractable(pattern->name))
		return log_usage(
			"the regular expression '%s' has a back reference, a repeat of a repeat, or repeats that multiply past %d. Simplify it.",
			pattern->name, REPEATS_MAX);
	err = regcomp(&pattern->regex, pattern->name, REG_EXTENDED);
	if (err) {
		regerror(err, &pattern->regex, why, sizeof(why));
		return log_usage(
			"'%s' is not a regular expression (%s). Mend it, or drop -r and use * as a wildcard.",
			pattern->name, why);
	}
	pattern->is_regex = true;
	return 0;
}

int pattern_parse(struct pattern *pattern, const char *text, bool is_regex)
{
	*pattern = (struct pattern){ .text = text };
	if (strlen(text) > PATTERN_MAX)
		return log_usage("the pattern is longer than %d bytes. Shorten it with a wildcard.",
				 PATTERN_MAX);
	return split(pattern) ?: is_regex ? compile(pattern) : 0;
}

void pattern_deinit(struct pattern *pattern)
{
	free(pattern->scope);
	free(pattern->name);
	if (pattern->is_regex)
		regfree(&pattern->regex);
}

bool wildcard_matches(const char *wildcard, const char *name)
{
	const char *after_star = NULL, *retry = NULL;

	while (*name) {
		if (*wildcard == '*') {
			after_star = ++wildcard;
			retry = name;
		} else if (*wildcard == *name) {
			wildcard++;
			name++;
		} else if (after_star) {
			wildcard = after_star;
			name = ++retry;
		} else {
			return false;
		}
	}
	return !wildcard[strspn(wildcard, "*")];
}

bool pattern_matches(const struct pattern *pattern, const char *name)
{
	regmatch_t match;

	if (!pattern->is_regex)
		return wildcard_matches(pattern->name, name);
	return !regexec(&pattern->regex, name, 1, &match, 0) && match.rm_so == 0;
}

bool pattern_is_literal(const struct pattern *pattern)
{
	return !pattern->is_regex && !strchr(pattern->name, '*');
}
