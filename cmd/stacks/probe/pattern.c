#include "cmd/stacks/probe/pattern.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/base/regex.h"

#include <string.h>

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

static int compile(struct pattern *pattern)
{
	int err = regex_compile(&pattern->regex, pattern->name, 0);

	pattern->is_regex = !err;
	return err;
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
