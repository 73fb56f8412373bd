/* The end of --waits: each task at the root of a chain and each deadlock, with those behind it. */
#include "cmd/bt/report.h"
#include "core/out/sink.h"

#define INDENT_MAX 8

/* The tasks that have one root, by depth. */
struct tree {
	const struct bt_report *report;
	const struct chain_task *root;
	const struct chain_task *const *waiters;
	size_t count;
};

static int compare_names(const char *a, const char *b)
{
	return strcmp(a ?: "", b ?: "");
}

/* Tasks that compare equal share a line. With --group, they may wait for different things. */
static int compare_lines(const struct chain_task *a, const struct chain_task *b, bool group)
{
	int order = COMPARE(a->root->task.tid, b->root->task.tid)	    ?:
			    COMPARE(a->root->task.addr, b->root->task.addr) ?:
			    COMPARE(a->depth, b->depth);

	order = order					    ?:
			COMPARE(a->wait.kind, b->wait.kind) ?:
			compare_names(a->wait.name, b->wait.name);
	if (order || group)
		return order;
	return COMPARE(a->wait.owner, b->wait.owner)		 ?:
		       compare_names(a->wait.file, b->wait.file) ?:
		       COMPARE(a->wait.addr, b->wait.addr);
}

static int compare_waiters(const void *left, const void *right)
{
	const struct chain_task *const *a = left, *const *b = right;

	return compare_lines(*a, *b, false) ?: COMPARE((*a)->task.tid, (*b)->task.tid);
}

/* Returns how many of the `count` tasks are in the line. */
static size_t print_line(struct strbuf *buf, const struct chain_task *const *waiters, size_t count,
			 bool group)
{
	_cleanup_(vec_deinitp) ktaskvec tasks = {};
	struct wait wait = waiters[0]->wait;

	do {
		wait_intersect(&wait, &waiters[tasks.count]->wait);
		vec_push(&tasks, waiters[tasks.count]->task);
	} while (tasks.count < count && !compare_lines(waiters[0], waiters[tasks.count], group));
	strbuf_fill(buf, ' ', 2 + 2 * MIN(waiters[0]->depth, INDENT_MAX));
	if (tasks.count > 1)
		strbuf_printf(buf, "%zu tasks", tasks.count);
	else
		task_put_text(buf, tasks.items);
	strbuf_puts(buf, tasks.count > 1 ? " wait for " : " waits for ");
	wait_put_text(buf, &wait);
	if (tasks.count > 1)
		print_names(buf, &tasks);
	strbuf_putc(buf, '\n');
	return tasks.count;
}

static void print_root(struct strbuf *buf, const struct chain_task *root)
{
	strbuf_puts(buf, "\nROOT: ");
	task_put_text(buf, &root->task);
	strbuf_printf(buf, " in state %c", root->task.state);
	if (root->wait.kind) {
		strbuf_puts(buf, ", waits for ");
		wait_put_text(buf, &root->wait);
	} else if (root->sleeper) {
		strbuf_puts(buf, ", in ");
		strbuf_puts_escaped(buf, root->sleeper);
	}
	strbuf_putc(buf, '\n');
}

static void lay_out(struct table *table, const struct cell *cells)
{
	const struct tree *tree = cells->nested;
	struct strbuf *buf = &table->out->buf;
	const struct chain_task *waiter = tree->root;
	size_t done = 0;

	if (waiter->is_deadlocked) {
		strbuf_puts(buf, "\nDEADLOCK:\n");
		do {
			done += print_line(buf, &waiter, 1, false);
			waiter = chains_owner(tree->report->chains, waiter);
		} while (waiter != tree->root);
	} else {
		print_root(buf, waiter);
		done++;
	}
	while (done < tree->count)
		done += print_line(buf, tree->waiters + done, tree->count - done,
				   tree->report->options->group);
}

static void put_element(struct json *json, const struct chain_task *waiter)
{
	json_open_object(json, NULL);
	task_put_json(json, &waiter->task);
	wait_put_json(json, &waiter->wait);
	json_close_object(json);
}

static void put_tree(struct json *json, const char *key, const void *value)
{
	const struct tree *tree = value;
	const struct chain_task *waiter = tree->root;

	if (waiter->is_deadlocked) {
		json_open_array(json, "tasks");
		do {
			put_element(json, waiter);
			waiter = chains_owner(tree->report->chains, waiter);
		} while (waiter != tree->root);
		json_close_array(json);
	} else {
		task_put_json(json, &waiter->task);
		json_bytes(json, "state", &waiter->task.state, 1);
		json_string(json, "function", waiter->sleeper);
		wait_put_json(json, &waiter->wait);
	}
	json_open_array(json, key);
	for (size_t i = 0; i < tree->count; i++)
		if (tree->waiters[i]->depth)
			put_element(json, tree->waiters[i]);
	json_close_array(json);
}

/* What matters most comes last, where it stays on the screen. */
static int compare_trees(const void *left, const void *right)
{
	const struct tree *a = left, *b = right;

	return COMPARE(a->root->is_deadlocked, b->root->is_deadlocked) ?:
		       COMPARE(a->count, b->count)		       ?:
		       COMPARE(a->root->task.tid, b->root->task.tid);
}

void roots_write(struct bt_report *report)
{
	static const struct column columns[] = { { "blocked", .nested = put_tree } };
	const struct chains *chains = report->chains;
	_cleanup_(vec_deinitp) VEC(const struct chain_task *) waiters = {};
	_cleanup_(vec_deinitp) VEC(struct tree) trees = {};

	for (size_t i = 0; i < chains->in.tasks->count; i++)
		if (chains->waiters[i] && chains->waiters[i]->root)
			vec_push(&waiters, chains->waiters[i]);
	vec_sort(&waiters, compare_waiters);
	vec_for_each(waiter, &waiters) {
		if (waiter == waiters.items || waiter[-1]->root != (*waiter)->root)
			vec_push(&trees, { report, (*waiter)->root, waiter });
		trees.items[trees.count - 1].count++;
	}
	vec_sort(&trees, compare_trees);
	vec_for_each(tree, &trees) {
		const char *type = tree->root->is_deadlocked ? "deadlock" : "root";
		struct table table = { TABLE(&report->out, type, columns), .layout = lay_out };

		if (tree->count > 1 || tree->root->is_deadlocked)
			table_row(&table, bt_report_time(report), &cell_nested(tree));
	}
}
