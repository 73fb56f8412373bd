#include "core/base/vec.h"

#include <string.h>

void strvec_deinit(strvec *list)
{
	vec_for_each(text, list)
		free(*text);
	vec_deinit(list);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void strvec_sort(strvec *list)
{
	vec_sort(list, compare_texts);
}

const char *strvec_find(const strvec *list, const char *text)
{
	vec_for_each(item, list)
		if (!strcmp(*item, text))
			return *item;
	return NULL;
}

bool strvec_has(const strvec *list, const char *text)
{
	return vec_search(list, &text, compare_texts);
}

/* Last first: to take the first of two probes off a tracepoint, the kernel waits for RCU. */
void fds_close(fdvec *fds)
{
	while (fds->count)
		close(fds->items[--fds->count]);
	vec_deinit(fds);
}
