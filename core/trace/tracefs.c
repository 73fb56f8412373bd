#include "core/trace/tracefs.h"

#include "core/base/strbuf.h"

#include <fcntl.h>

#define LIST_MAX (256 << 20)

static int compare_words(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

bool tracefs_list(const char *file, strvec *words)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	for (size_t i = 0; i < ARRAY_SIZE(mounts) && !text.len; i++) {
		_cleanup_(freep) char *path = xasprintf("%s/%s", mounts[i], file);

		if (strbuf_read_file(&text, path, LIST_MAX))
			text.len = 0;
	}
	for (char *rest = strbuf_str(&text), *line; (line = strtok_r(rest, "\n", &rest));)
		vec_push(words, xstrndup(line, strcspn(line, " \t")));
	vec_sort(words, compare_words);
	return words->count;
}

bool tracefs_list_has(const strvec *words, const char *word)
{
	return bsearch(&word, words->items, words->count, sizeof(word), compare_words);
}
