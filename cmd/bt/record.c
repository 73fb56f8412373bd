/* The `backtrace` record: one task or a group of them, and their stack. */
#include "cmd/bt/report.h"
#include "core/out/sink.h"

static unsigned int style_of(const struct bt_report *report)
{
	return report->options->lines ? FRAME_LINES : 0;
}

static void put_place(const struct bt_report *report, struct json *json,
		      const struct kframe *kframe, const struct frame *frame)
{
	unsigned int style = style_of(report);

	if (!frame->addr && frame->name)
		style |= FRAME_NO_ADDRESS;
	if (kframe->lacks_offset)
		style |= FRAME_NO_OFFSET;
	frame_put_json(json, frame, style);
	json_hex_if(json, "slot", kframe->slot, kframe->slot && !report->options->group);
}

static void put_regs(struct json *json, const char *key, const struct backtrace *trace,
		     const union regs *regs, enum saved_regs saved)
{
	json_open_object(json, key);
	trace->processor->put_json(json, regs, saved);
	json_close_object(json);
}

static void put_frames(const struct bt_report *report, struct json *json,
		       const struct backtrace *trace)
{
	struct frame frames[RESOLVE_MAX_FRAMES];

	json_open_array(json, "frames");
	vec_for_each(frame, &trace->frames) {
		for (size_t i = 0, count = bt_report_expand(report, frame, frames); i < count;
		     i++) {
			json_open_object(json, NULL);
			put_place(report, json, frame, &frames[i]);
			json_string(json, "link", link_name(frame->link));
			if (frame->saved && i + 1 == count && !report->options->group)
				put_regs(json, "regs", trace, &frame->regs, frame->saved);
			json_close_object(json);
		}
	}
	json_close_array(json);
}

static void put_dropped(const struct bt_report *report, struct json *json,
			const struct backtrace *trace)
{
	json_open_array(json, "dropped");
	for (size_t i = 0; i < trace->dropped.count && !report->options->group; i++) {
		const struct dropped_word *dropped = &trace->dropped.items[i];

		json_open_object(json, NULL);
		put_place(report, json, &dropped->word, &dropped->word.frame);
		json_string(json, "reason", dropped->reason);
		json_close_object(json);
	}
	json_close_array(json);
}

static void put_user(const struct bt_report *report, struct json *json, const struct stack *user)
{
	frames_put_json(json, "user", &user->user,
			style_of(report) | (report->options->group ? FRAME_NO_ADDRESS : 0));
	json_string(json, "user_truncated", user->truncated);
}

static void put_members(const struct bt_report *report, struct json *json,
			const struct backtrace *trace, const struct stack *user)
{
	json_bytes(json, "state", trace->task.state ? &trace->task.state : NULL, 1);
	if (report->options->text)
		json_null(json, "running");
	else
		json_bool(json, "running", trace->task.on_cpu);
	put_frames(report, json, trace);
	put_dropped(report, json, trace);
	json_bool(json, "complete", !trace->incomplete);
	json_string(json, "truncated", trace->incomplete);
	if (trace->has_user_regs && !report->options->group)
		put_regs(json, "user_regs", trace, &trace->user_regs, REGS_FULL);
	else
		json_null(json, "user_regs");
	if (user)
		put_user(report, json, user);
}

void record_put_stack(const struct bt_report *report, struct strbuf *buf,
		      const struct backtrace *trace, const struct stack *user)
{
	if (report->out.options.json)
		put_members(report, &(struct json){ buf, .after_value = true }, trace, user);
	else
		print_stack(report, buf, trace, user);
}

/* What a record is made from. */
struct shown {
	const struct ktask *task;
	const ktaskvec *group;
	const struct wait *wait;
	const char *stack;
	size_t size;
};

static void put_rest(struct json *json, const char *key, const void *value);

#define TASK_COLUMNS 5

static const struct column columns[TASK_COLUMNS + 1] = {
	{ "pid" }, { "tid" }, { "comm" }, { "task" }, { "cpu" }, { "count", .nested = put_rest },
};

static void describe_task(struct cell *cells, const struct ktask *task)
{
	*cells++ = task->pid < 0 ? CELL_NONE : cell_int(task->pid);
	*cells++ = task->tid < 0 ? CELL_NONE : cell_int(task->tid);
	*cells++ = cell_string(task->addr || *task->comm ? task->comm : NULL);
	*cells++ = task->addr ? cell_address(task->addr) : CELL_NONE;
	*cells++ = task->cpu < 0 ? CELL_NONE : cell_int(task->cpu);
}

static void put_rest(struct json *json, const char *key, const void *value)
{
	struct table tasks = { .columns = columns, .count = TASK_COLUMNS };
	const struct shown *shown = value;
	struct cell cells[TASK_COLUMNS];

	if (shown->group) {
		json_uint(json, key, shown->group->count);
		json_open_array(json, "tasks");
		vec_for_each(task, shown->group) {
			describe_task(cells, task);
			json_open_object(json, NULL);
			json_put_cells(json, &tasks, cells);
			json_close_object(json);
		}
		json_close_array(json);
	}
	if (shown->wait)
		wait_put_json(json, shown->wait);
	strbuf_put(json->buf, shown->stack, shown->size);
}

static void lay_out(struct table *table, const struct cell *cells)
{
	const struct shown *shown = cells[TASK_COLUMNS].nested;
	struct strbuf *buf = &table->out->buf;

	if (table->out->events)
		strbuf_putc(buf, '\n');
	if (shown->group)
		print_group(buf, shown->group);
	else
		print_task(buf, shown->task);
	if (shown->wait && shown->wait->kind) {
		strbuf_puts(buf, "    waits for ");
		wait_put_text(buf, shown->wait);
		strbuf_putc(buf, '\n');
	}
	strbuf_put(buf, shown->stack, shown->size);
}

int record_write(struct bt_report *report, const struct ktask *task, const ktaskvec *group,
		 const struct wait *wait, const char *stack, size_t size)
{
	struct table table = { TABLE(&report->out, "backtrace", columns), .layout = lay_out };
	const struct shown shown = { task, group, wait, stack, size };
	struct cell cells[] = { [TASK_COLUMNS] = cell_nested(&shown) };

	describe_task(cells, task);
	table_row(&table, bt_report_time(report), cells);
	report->out.events++;
	return report->out.error;
}
