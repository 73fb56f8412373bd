/* --group: each distinct stack once, with its tasks. */
#include "cmd/bt/report.h"

#include "core/base/hash.h"

#define IDS_SHOWN 6
#define NAMES_SHOWN 8

struct group {
	struct strbuf key; /* the stack as it will be written, then the state's letter */
	ktaskvec tasks;
	UT_hash_handle hh;
};

void group_add(struct bt_report *report, const struct ktask *task, const struct strbuf *stack)
{
	struct strbuf key = {};
	struct group *group;

	strbuf_put(&key, stack->data, stack->len);
	strbuf_putc(&key, task->state);
	HASH_FIND(hh, report->groups, key.data, key.len, group);
	if (group) {
		strbuf_deinit(&key);
	} else {
		group = xnew(struct group);
		group->key = key;
		HASH_ADD_KEYPTR(hh, report->groups, key.data, key.len, group);
	}
	vec_push(&group->tasks, *task);
}

static int compare_names(const void *left, const void *right)
{
	const struct ktask *a = left, *b = right;

	return strcmp(a->comm, b->comm) ?: COMPARE(a->tid, b->tid);
}

/* Returns how many tasks, from `first` on, share its name. */
static size_t print_namesakes(struct strbuf *buf, const struct ktask *first, size_t left)
{
	size_t count = 1;

	while (count < left && !strcmp(first[count].comm, first->comm))
		count++;
	strbuf_put_escaped(buf, first->comm, strlen(first->comm));
	for (size_t i = 0; i < MIN(count, IDS_SHOWN); i++)
		strbuf_printf(buf, "%s%d", i ? " " : *first->comm ? " [" : "[", first[i].tid);
	if (count > IDS_SHOWN)
		strbuf_printf(buf, " and %zu more", count - IDS_SHOWN);
	strbuf_putc(buf, ']');
	return count;
}

void print_group(struct strbuf *buf, const ktaskvec *tasks)
{
	const size_t count = tasks->count;
	size_t done = 0;

	strbuf_printf(buf, "%zu %s", count, count == 1 ? "task" : "tasks");
	if (tasks->items->state) {
		strbuf_puts(buf, " in state ");
		strbuf_put_escaped(buf, &tasks->items->state, 1);
	}
	vec_sort(tasks, compare_names);
	/* Text may not say whose a trace is. Those sort first. */
	while (done < count && tasks->items[done].tid < 0)
		done++;
	for (size_t names = 0; done < count && names < NAMES_SHOWN; names++) {
		strbuf_puts(buf, names ? ", " : ": ");
		done += print_namesakes(buf, tasks->items + done, count - done);
	}
	if (done < count)
		strbuf_printf(buf, ", and %zu more", count - done);
	strbuf_putc(buf, '\n');
}

static int compare_sizes(const struct group *a, const struct group *b)
{
	return COMPARE(b->tasks.count, a->tasks.count);
}

void groups_write(struct bt_report *report)
{
	HASH_SORT(report->groups, compare_sizes);
	for (struct group *group = report->groups; group; group = group->hh.next)
		if (record_write(
			    report, group->tasks.items, &group->tasks,
			    &(struct strbuf){ .data = group->key.data, .len = group->key.len - 1 }))
			return;
}

static void group_free(struct group *group)
{
	strbuf_deinit(&group->key);
	vec_deinit(&group->tasks);
	free(group);
}

void groups_free(struct bt_report *report)
{
	hash_release(report->groups, group_free);
}
