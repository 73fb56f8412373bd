/* Small questions about C strings. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* What follows the prefix, or NULL if `text` does not start with it. */
static inline const char *after_prefix(const char *text, const char *prefix)
{
	return starts_with(text, prefix) ? text + strlen(prefix) : NULL;
}

/* Is it that folder, or inside it? */
static inline bool path_is_below(const char *path, const char *folder)
{
	const char *rest = after_prefix(path, folder);

	return rest && (!*rest || *rest == '/' || !strcmp(folder, "/"));
}

static inline bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

/* A list for the two functions below. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static inline bool is_one_of(const char *word, const char *const *texts)
{
	for (; *texts; texts++)
		if (!strcmp(word, *texts))
			return true;
	return false;
}

static inline bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (starts_with(text, *prefixes))
			return true;
	return false;
}
