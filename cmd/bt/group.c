/* --group: each distinct stack once, with its tasks. */
#include "cmd/bt/report.h"

#define IDS_SHOWN 6
#define NAMES_SHOWN 8

struct group {
	uint32_t number; /* in the report's `group_keys` */
	ktaskvec tasks;
	size_t stack_size;
	struct wait wait; /* what their waits have in common */
};

/*
 * A key is the stack as it will be written, then the state's letter. With --waits, tasks stay
 * together if their chains have one root, or if they wait for one kernel lock or device.
 */
void group_add(struct bt_report *report, const struct ktask *task, struct strbuf *stack,
	       const struct wait *wait, const struct chain_task *root)
{
	const size_t size = stack->len;
	uint32_t number;

	strbuf_putc(stack, task->state);
	if (wait)
		strbuf_printf(stack, "%d %p %lx %s", wait->kind, root,
			      wait->readers ? wait->addr : 0, wait->device ?: "");
	number = intern_add(&report->group_keys, stack->data, stack->len);
	if (number == report->groups.count)
		vec_push(&report->groups, { number, {}, size, wait ? *wait : (struct wait){} });
	else if (wait)
		wait_intersect(&report->groups.items[number].wait, wait);
	vec_push(&report->groups.items[number].tasks, *task);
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

void print_names(struct strbuf *buf, const ktaskvec *tasks)
{
	const size_t count = tasks->count;
	size_t done = 0;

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
}

void print_group(struct strbuf *buf, const ktaskvec *tasks)
{
	strbuf_printf(buf, "%zu %s", tasks->count, tasks->count == 1 ? "task" : "tasks");
	if (tasks->items->state) {
		strbuf_puts(buf, " in state ");
		strbuf_put_escaped(buf, &tasks->items->state, 1);
	}
	print_names(buf, tasks);
	strbuf_putc(buf, '\n');
}

static int largest_first(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return COMPARE(b->tasks.count, a->tasks.count) ?: COMPARE(a->number, b->number);
}

void groups_write(struct bt_report *report)
{
	vec_sort(&report->groups, largest_first);
	vec_for_each(group, &report->groups) {
		const char *key = intern_at(&report->group_keys, group->number, NULL);

		if (record_write(report, group->tasks.items, &group->tasks,
				 report->chains ? &group->wait : NULL, key, group->stack_size))
			return;
	}
}

void groups_free(struct bt_report *report)
{
	vec_for_each(group, &report->groups)
		vec_deinit(&group->tasks);
	vec_deinit(&report->groups);
	intern_deinit(&report->group_keys);
}
