/* A back trace as the members of a JSON record. */
#include "cmd/bt/report.h"

static void put_id(struct json *json, const char *key, int id)
{
	if (id < 0)
		json_null(json, key);
	else
		json_int(json, key, id);
}

static void put_address(struct json *json, const char *key, uint64_t addr, bool known)
{
	if (known)
		json_hex(json, key, addr);
	else
		json_null(json, key);
}

void record_task(struct json *json, const struct ktask *task)
{
	put_id(json, "pid", task->pid);
	put_id(json, "tid", task->tid);
	json_string(json, "comm", task->addr || *task->comm ? task->comm : NULL);
	put_address(json, "task", task->addr, task->addr);
	put_id(json, "cpu", task->cpu);
}

static void put_registers(struct json *json, const char *key, const struct kregs *regs,
			  enum saved_regs saved)
{
	static const char *const names[] = { "r15",    "r14", "r13", "r12",	 "rbp", "rbx",
					     "r11",    "r10", "r9",  "r8",	 "rax", "rcx",
					     "rdx",    "rsi", "rdi", "orig_rax", "rip", "cs",
					     "rflags", "rsp", "ss" };
	uint64_t values[ARRAY_SIZE(names)];

	_Static_assert(sizeof(values) == sizeof(*regs), "a name for each register");
	memcpy(values, regs, sizeof(values));
	json_open_object(json, key);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		put_address(json, names[i], values[i],
			    saved == REGS_FULL || i >= offsetof(struct kregs, ip) / 8);
	json_close_object(json);
}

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
	put_address(json, "slot", kframe->slot, kframe->slot && !report->options->group);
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
				put_registers(json, "regs", &frame->regs, frame->saved);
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

void record_stack(const struct bt_report *report, struct json *json, const struct backtrace *trace,
		  const struct stack *user)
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
		put_registers(json, "user_regs", &trace->user_regs, REGS_FULL);
	else
		json_null(json, "user_regs");
	if (user)
		put_user(report, json, user);
}
