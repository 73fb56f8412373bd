/* The trace as strace's lines. */
#include "cmd/syscalls/options/words.h"
#include "cmd/syscalls/print/colors.h"
#include "cmd/syscalls/print/form.h"
#include "core/base/log.h"
#include "core/os/procfs.h"
#include "core/out/frames.h"

#include <sched.h>
#include <sys/wait.h>

#define UNFINISHED " <unfinished ...>"
#define VIA_URING " <io_uring>"

static void write_aligned(struct strbuf *buf, uint64_t value, int width)
{
	int digits = 1;

	for (uint64_t rest = value; rest >= 10; rest /= 10)
		digits++;
	strbuf_fill(buf, ' ', width - digits);
	strbuf_put_uint(buf, value);
	strbuf_fill(buf, ' ', -width - digits);
}

/* Cut, not rounded, so that the fraction belongs to the second before it. */
static void write_fraction(struct strbuf *buf, uint64_t ns, unsigned int decimals)
{
	static const uint32_t units[] = { [3] = NS_PER_MS, [6] = NS_PER_US, [9] = 1 };

	if (!decimals)
		return;
	strbuf_putc(buf, '.');
	strbuf_put_padded(buf, (uint32_t)(ns % NS_PER_SEC) / units[decimals], decimals);
}

static void write_pid(struct printer *printer, const struct shown_task *task, struct strbuf *buf)
{
	bool comm = printer->line_options.pid_comms;

	if (!printer->always_pid)
		strbuf_puts(buf, "[pid ");
	write_aligned(buf, task->tid, !printer->always_pid ? 5 : comm ? 0 : -5);
	if (comm)
		quote_comm(buf, task->comm, printer->line_options.hex);
	strbuf_puts(buf, printer->always_pid ? " " : "] ");
}

static void write_clock(struct printer *printer, uint64_t time, struct strbuf *buf)
{
	const struct sys_format *format = &printer->settings->format;
	uint64_t wall = session_time_of_day(printer->session, time);
	time_t second = wall / NS_PER_SEC;
	struct tm date;

	if (TAKE(printer->clock_second, second) != (uint64_t)second) {
		if (format->clock == SYS_CLOCK_UNIX)
			snprintf(printer->clock_text, sizeof(printer->clock_text), "%ld", second);
		else
			strftime(printer->clock_text, sizeof(printer->clock_text), "%T",
				 localtime_r(&second, &date));
	}
	strbuf_puts(buf, printer->clock_text);
	write_fraction(buf, wall, format->clock_decimals);
	strbuf_putc(buf, ' ');
}

static void write_elapsed(struct printer *printer, uint64_t time, struct strbuf *buf)
{
	const struct sys_format *format = &printer->settings->format;
	uint64_t elapsed = time - MIN(time, printer->previous_time ?: time);

	printer->previous_time = time;
	strbuf_puts(buf, format->clock ? "(+" : "");
	write_aligned(buf, elapsed / NS_PER_SEC, 6);
	write_fraction(buf, elapsed, format->relative.decimals);
	strbuf_puts(buf, format->clock ? ") " : " ");
}

static void write_prefix(struct printer *printer, const struct shown_task *task, uint64_t time,
			 struct strbuf *buf)
{
	const struct sys_settings *settings = printer->settings;
	const struct sys_format *format = &settings->format;
	const char *label = task->out->options.label;

	/* Labelled lines are for merging, and sort(1) needs the time to come first. */
	if (unlikely(label)) {
		if (format->clock)
			write_clock(printer, time, buf);
		strbuf_puts_escaped(buf, label);
		strbuf_putc(buf, ' ');
	}
	if (printer->always_pid ||
	    (!settings->common.output.path &&
	     (HASH_COUNT(printer->tasks) > 1 || settings->common.target.cgroup)))
		write_pid(printer, task, buf);
	if (format->clock && !label)
		write_clock(printer, time, buf);
	if (format->relative.shown)
		write_elapsed(printer, time, buf);
	if (format->number) {
		strbuf_putc(buf, '[');
		if (task->submitter && task->nr >= SYS_URING_BASE)
			strbuf_fill(buf, '?', 4);
		else
			write_aligned(buf, task->nr, 4);
		strbuf_puts(buf, "] ");
	}
	if (format->ip) {
		strbuf_putc(buf, '[');
		if (task->ip)
			strbuf_put_hex(buf, task->ip, 2 * abi_word(task->abi));
		else
			strbuf_fill(buf, '?', 2 * abi_word(task->abi));
		strbuf_puts(buf, "] ");
	}
}

static void write_notes(struct printer *printer)
{
	if (likely(!printer->notes.count) || (printer->open_line && printer->to.shared))
		return;
	if (printer->to.shared)
		output_flush(printer->to.out);
	vec_for_each(note, &printer->notes)
		log_note("%s", *note);
	strvec_deinit(&printer->notes);
}

void lines_interrupt(struct printer *printer, const char *ending)
{
	struct shown_task *task = TAKE_PTR(printer->open_line);

	if (!task)
		return;
	strbuf_puts(&task->out->buf, ending);
	strbuf_putc(&task->out->buf, '\n');
	write_notes(printer);
}

/* Under -ff nobody else writes to a task's file, so its line stays open by itself. */
static bool has_open_line(const struct printer *printer, const struct shown_task *task)
{
	if (printer->to.separate)
		return task->state == CALL_WRITTEN && !task->reported_blocked;
	return printer->open_line == task;
}

/* Returns where the line starts in the task's output. */
static size_t begin_line(struct printer *printer, struct shown_task *task, uint64_t time)
{
	size_t start;

	lines_interrupt(printer, UNFINISHED);
	start = task->out->buf.len;
	write_prefix(printer, task, time, &task->out->buf);
	return start;
}

/* Under -ff, make way for a line that is no part of the task's call. */
static void interrupt_own_line(const struct printer *printer, struct shown_task *task)
{
	if (printer->to.separate && has_open_line(printer, task)) {
		strbuf_puts(&task->out->buf, UNFINISHED "\n");
		task->reported_blocked = true;
	}
}

static void write_held(struct printer *printer, struct shown_task *task)
{
	if (task->submitter) {
		interrupt_own_line(printer, task->submitter);
		lines_interrupt(printer, UNFINISHED);
	}
	strbuf_put(&task->out->buf, task->line.held.data, task->line.held.len);
}

static void end_line(const struct shown_task *task, const char *ending)
{
	strbuf_puts(&task->out->buf, ending);
	strbuf_puts(&task->out->buf, task->submitter ? VIA_URING "\n" : "\n");
}

static void line_enter(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event)
{
	struct strbuf *buf = task->state == CALL_HELD ? &task->line.held : &task->out->buf;
	size_t start = 0, name;

	if (task->state == CALL_HELD) {
		write_prefix(printer, task, event->time, buf);
	} else {
		start = begin_line(printer, task, event->time);
		printer->open_line = printer->to.separate ? NULL : task;
	}
	name = buf->len;
	decode_enter(&task->line.decoder, &task->regs, buf);
	task->column = buf->len - start;
	if (printer->colors)
		colors_paint(buf, name, PART_ENTRY);
}

/* Bring the output to where the call's second half belongs. Returns where its line starts. */
static ssize_t continue_line(struct printer *printer, struct shown_task *task, uint64_t time)
{
	struct strbuf *buf = &task->out->buf;
	char name[32];
	size_t start;

	if (task->state == CALL_HELD) {
		write_held(printer, task);
	} else if (has_open_line(printer, task)) {
		printer->open_line = NULL;
	} else {
		start = begin_line(printer, task, time);
		strbuf_puts(buf, "<... ");
		strbuf_puts(buf, sys_regs_name(&task->regs, name));
		strbuf_puts(buf, " resumed>");
		return start;
	}
	/* Negative if the first half has been flushed. */
	return buf->len - task->column;
}

static void pad_to_result(const struct printer *printer, struct strbuf *buf, ssize_t start)
{
	ssize_t room = (ssize_t)printer->settings->format.column - ((ssize_t)buf->len - start);

	strbuf_fill(buf, ' ', MAX(room, 1));
}

static void write_marks(struct strbuf *buf, unsigned int marks)
{
	bool result = marks & (SYS_MARK_RESULT | SYS_MARK_SHORT);

	if (marks & SYS_MARK_POKED)
		strbuf_puts(buf, result ? " (INJECTED: args, retval)" : " (INJECTED: args)");
	else if (result)
		strbuf_puts(buf, " (INJECTED)");
	if (marks & SYS_MARK_DELAYED)
		strbuf_puts(buf, " (DELAYED)");
}

/* Those that a call has just put its task in. Only the ptrace engine asks for them. */
static void write_namespaces(struct strbuf *buf, const struct sys_regs *regs)
{
	static const struct word kinds[] = {
		{ "cgroup", CLONE_NEWCGROUP }, { "ipc", CLONE_NEWIPC },	  { "mnt", CLONE_NEWNS },
		{ "net", CLONE_NEWNET },       { "pid", CLONE_NEWPID },	  { "time", CLONE_NEWTIME },
		{ "uts", CLONE_NEWUTS },       { "user", CLONE_NEWUSER }, {},
	};
	const char *call = regs->call && !regs->ret ? regs->call->name : "";
	uint64_t flags = !strcmp(call, "unshare") ? regs->args[0] :
			 !strcmp(call, "setns")	  ? regs->args[1] :
						    0;
	size_t start = buf->len;

	for (const struct word *kind = kinds; flags && kind->text; kind++) {
		_cleanup_(freep) char *path =
			xasprintf("/proc/%d/ns/%s", procfs_id(regs->tid), kind->text);
		char name[32] = "";

		if (flags & kind->value && readlink(path, name, sizeof(name) - 1) > 0)
			strbuf_printf(buf, "%s%s", buf->len > start ? ", " : " (", name);
	}
	strbuf_puts(buf, buf->len > start ? ")" : "");
}

static bool dumps_data(const struct sys_format *format, const struct sys_regs *regs)
{
	return (sys_call_is(regs->call, CALL_READS) &&
		fd_list_has(&format->dump_reads, regs->args[0])) ||
	       (sys_call_is(regs->call, CALL_WRITES) &&
		fd_list_has(&format->dump_writes, regs->args[0]));
}

static void end_lines(struct printer *printer, struct shown_task *task)
{
	strbuf_put(&task->out->buf, task->line.stack.data, task->line.stack.len);
	write_notes(printer);
}

static void line_exit(struct printer *printer, struct shown_task *task,
		      const struct sys_event *event)
{
	const struct sys_format *format = &printer->settings->format;
	struct strbuf *buf = &task->out->buf;
	ssize_t start = continue_line(printer, task, event->time);
	size_t part = buf->len;

	decode_exit(&task->line.decoder, &task->regs, buf);
	pad_to_result(printer, buf, start);
	if (printer->colors)
		colors_paint(buf, part, PART_ARGUMENTS);
	part = buf->len + strlen("= ");
	decode_result(&task->line.decoder, &task->regs, buf);
	if (printer->colors)
		colors_paint(buf, part, sys_regs_error(&task->regs) ? PART_ERROR : PART_RESULT);
	if (format->namespaces)
		write_namespaces(buf, &task->regs);
	if (event->marks)
		write_marks(buf, event->marks);
	if (event->operation)
		strbuf_puts(buf, VIA_URING);
	if (format->duration.shown && !(event->operation && event->operation->untimed)) {
		strbuf_puts(buf, " <");
		strbuf_put_uint(buf, event->duration / NS_PER_SEC);
		write_fraction(buf, event->duration, format->duration.decimals);
		strbuf_putc(buf, '>');
	}
	strbuf_putc(buf, '\n');
	if (dumps_data(format, &task->regs))
		decode_dump(&task->line.decoder, &task->regs, buf);
	end_lines(printer, task);
}

static void line_abandon(struct printer *printer, struct shown_task *task,
			 const struct sys_event *event, enum sys_status why)
{
	struct strbuf *buf = &task->out->buf;
	ssize_t start;

	/* A line that ended as unfinished has said all there is. */
	if (why == SYS_DETACHED && task->state == CALL_WRITTEN && !has_open_line(printer, task))
		return;
	start = continue_line(printer, task, event->time);
	if (why == SYS_DETACHED) {
		end_line(task, " <detached ...>");
	} else {
		decode_abandon(&task->line.decoder, buf);
		pad_to_result(printer, buf, start);
		end_line(task, why == SYS_UNAVAILABLE ? "= ? <unavailable>" : "= ?");
	}
	end_lines(printer, task);
}

static void line_blocked(struct printer *printer, struct shown_task *task)
{
	write_held(printer, task);
	end_line(task, UNFINISHED);
	if (printer->settings->filter.min || printer->last_calls)
		end_lines(printer, task);
	task->state = CALL_WRITTEN;
}

static void write_machine_frame(struct strbuf *buf, const struct frame *frame)
{
	strbuf_puts_escaped(buf, frame->object ?: "?");
	strbuf_putc(buf, '(');
	if (frame->name) {
		strbuf_puts_escaped(buf, frame->name);
		if (!frame->inlined) {
			strbuf_puts(buf, "+0x");
			strbuf_put_hex(buf, frame->offset, 1);
		}
	}
	strbuf_puts(buf, ") [0x");
	strbuf_put_hex(buf, frame->object ? frame->object_offset : frame->addr, 1);
	strbuf_putc(buf, ']');
	if (frame->file) {
		strbuf_puts(buf, " at ");
		strbuf_puts_escaped(buf, frame->file);
		strbuf_putc(buf, ':');
		strbuf_put_uint(buf, frame->line);
	}
	if (frame->inlined)
		strbuf_puts(buf, " (inlined)");
}

static void write_stack(struct strbuf *buf, const struct stack *stack)
{
	vec_for_each(frame, &stack->user) {
		strbuf_puts(buf, " > ");
		if (frame_is_method(frame))
			frame_put_text(buf, frame, FRAME_LINES);
		else
			write_machine_frame(buf, frame);
		strbuf_putc(buf, '\n');
	}
	if (stack->truncated)
		strbuf_printf(buf, " > [truncated: %s]\n", stack->truncated);
}

static void line_stack(struct printer *printer, struct shown_task *task, const struct stack *stack)
{
	write_stack(&task->line.stack, stack);
}

static void write_signal_name(struct strbuf *buf, int signal)
{
	const char *name = sys_signal_name(signal);

	if (name)
		strbuf_puts(buf, name);
	else
		strbuf_put_int(buf, signal);
}

static void write_ending(struct strbuf *buf, int status)
{
	if (WIFEXITED(status)) {
		strbuf_printf(buf, "+++ exited with %d +++\n", WEXITSTATUS(status));
		return;
	}
	strbuf_puts(buf, "+++ killed by ");
	write_signal_name(buf, WTERMSIG(status));
	strbuf_puts(buf, WCOREDUMP(status) ? " (core dumped) +++\n" : " +++\n");
}

void lines_warn(struct printer *printer, char *text)
{
	vec_push(&printer->notes, text);
	write_notes(printer);
}

void lines_note(struct printer *printer, char *text)
{
	if (!printer->is_text || printer->settings->format.quiet & SYS_QUIET_ATTACH ||
	    printer->to.out->error) {
		free(text);
		return;
	}
	lines_warn(printer, text);
}

void lines_attachment(struct printer *printer, const struct sys_event *event)
{
	if (event->threads > 0)
		lines_note(printer, xasprintf("Process %d attached with %d threads", event->tid,
					      event->threads + 1));
	else if (event->kind == SYS_EV_ATTACHED)
		lines_note(printer, xasprintf("Process %d attached", event->tid));
	else if (!printer->settings->kill_on_exit || printer->settings->detach_on_exec)
		lines_note(printer, xasprintf("Process %d detached", event->tid));
}

static void line_other(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event, const struct stack *stack)
{
	struct strbuf *buf = &task->out->buf;

	interrupt_own_line(printer, task);
	begin_line(printer, task, event->time);
	if (event->kind == SYS_EV_ENDED) {
		write_ending(buf, event->status);
		return;
	}
	if (event->kind == SYS_EV_SUPERSEDED) {
		strbuf_printf(buf, "+++ superseded by execve in pid %d +++\n", event->former_tid);
		return;
	}
	strbuf_puts(buf, event->kind == SYS_EV_STOPPED ? "--- stopped by " : "--- ");
	write_signal_name(buf, event->signal);
	if (event->siginfo) {
		strbuf_putc(buf, ' ');
		decode_siginfo(&printer->line_options, event->entry, task->tid, event->siginfo,
			       buf);
	}
	strbuf_puts(buf, " ---\n");
	if (stack)
		write_stack(buf, stack);
	write_notes(printer);
}

void lines_personality(struct printer *printer, struct shown_task *task,
		       const struct sys_event *event)
{
	if (!printer->is_text || printer->settings->format.quiet & SYS_QUIET_PERSONALITY)
		return;
	begin_line(printer, task, event->time);
	strbuf_printf(&task->out->buf, "[ Process PID=%d runs in %u bit mode. ]\n", task->tid,
		      8 * abi_word(event->abi));
}

const struct form line_form = {
	.enter = line_enter,
	.exit = line_exit,
	.abandon = line_abandon,
	.blocked = line_blocked,
	.stack = line_stack,
	.other = line_other,
};
