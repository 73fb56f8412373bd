/* --group: each distinct stack once, with its tasks. */
#include "cmd/bt/report.h"

#include "core/base/hash.h"

#define IDS_SHOWN 6
#define NAMES_SHOWN 8

struct group {
	struct strbuf key; /* the state's letter, then the stack as it will be written */
	ktaskvec tasks;
	UT_hash_handle hh;
};

void group_add(struct bt_report *report, const struct backtrace *trace, const struct stack *user)
{
	struct strbuf key = {};
	struct group *group;

	strbuf_putc(&key, trace->task.state);
	if (report->out.options.json)
		record_stack(report, &(struct json){ &key, .after_value = true }, trace, user);
	else
		print_stack(report, &key, trace, user);
	HASH_FIND(hh, report->groups, key.data, key.len, group);
	if (group) {
		strbuf_deinit(&key);
	} else {
		group = xnew(struct group);
		group->key = key;
		HASH_ADD_KEYPTR(hh, report->groups, key.data, key.len, group);
	}
	vec_push(&group->tasks, trace->task);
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

static void print_members(struct strbuf *buf, struct group *group)
{
	const size_t count = group->tasks.count;
	size_t done = 0;

	strbuf_printf(buf, "%zu %s", count, count == 1 ? "task" : "tasks");
	if (group->key.data[0]) {
		strbuf_puts(buf, " in state ");
		strbuf_put_escaped(buf, group->key.data, 1);
	}
	vec_sort(&group->tasks, compare_names);
	/* Text may not say whose a trace is. Those sort first. */
	while (done < count && group->tasks.items[done].tid < 0)
		done++;
	for (size_t names = 0; done < count && names < NAMES_SHOWN; names++) {
		strbuf_puts(buf, names ? ", " : ": ");
		done += print_namesakes(buf, group->tasks.items + done, count - done);
	}
	if (done < count)
		strbuf_printf(buf, ", and %zu more", count - done);
	strbuf_putc(buf, '\n');
}

static void record_members(struct json *json, const struct group *group)
{
	record_task(json, group->tasks.items);
	json_uint(json, "count", group->tasks.count);
	json_open_array(json, "tasks");
	vec_for_each(task, &group->tasks) {
		json_open_object(json, NULL);
		record_task(json, task);
		json_close_object(json);
	}
	json_close_array(json);
}

static int compare_sizes(const struct group *a, const struct group *b)
{
	return COMPARE(b->tasks.count, a->tasks.count);
}

void groups_write(struct bt_report *report)
{
	struct output *out = &report->out;

	HASH_SORT(report->groups, compare_sizes);
	for (struct group *group = report->groups; group; group = group->hh.next) {
		if (out->options.json) {
			record_members(
				output_record_begin(out, "backtrace", bt_report_time(report)),
				group);
		} else {
			strbuf_puts(&out->buf, out->events ? "\n" : "");
			print_members(&out->buf, group);
		}
		out->events++;
		strbuf_put(&out->buf, group->key.data + 1, group->key.len - 1);
		if (out->options.json ? output_record_end(out) : output_commit(out))
			return;
	}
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
