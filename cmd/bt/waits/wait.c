#include "cmd/bt/waits/wait.h"

static const struct {
	const char *name, *text;
	const char *owner; /* what leads up to the owner's name */
} kinds[] = {
	[WAIT_MUTEX] = { "mutex", "mutex", ", held by " },
	[WAIT_RWSEM] = { "rwsem", "rwsem", ", held by " },
	[WAIT_SPINLOCK] = { "spinlock", "spinlock", ", held by " },
	[WAIT_FLOCK] = { "flock", "flock", ", held by " },
	[WAIT_POSIX_LOCK] = { "posix_lock", "POSIX lock", ", held by " },
	[WAIT_OFD_LOCK] = { "ofd_lock", "OFD lock", ", held by " },
	[WAIT_FUTEX] = { "futex", "futex" },
	[WAIT_PTHREAD_MUTEX] = { "pthread_mutex", "pthread mutex", ", held by " },
	[WAIT_PTHREAD_JOIN] = { "pthread_join", "pthread_join", " of " },
	[WAIT_CHILD] = { "child", "a child", ", " },
	[WAIT_VFORK] = { "vfork", "a child of vfork", ", " },
	[WAIT_PIPE_READ] = { "pipe_read", "data in a pipe", ", written by " },
	[WAIT_PIPE_WRITE] = { "pipe_write", "room in a pipe", ", read by " },
	[WAIT_PAGE] = { "page", "page" },
};

static const char *if_equal(const char *a, const char *b)
{
	return a && b && !strcmp(a, b) ? a : NULL;
}

void wait_intersect(struct wait *common, const struct wait *other)
{
	common->name = if_equal(common->name, other->name);
	common->file = if_equal(common->file, other->file);
	common->device = if_equal(common->device, other->device);
	if (common->addr != other->addr)
		common->addr = 0;
	if (common->process != other->process)
		common->process = NULL;
	if (common->owner != other->owner)
		common->owner = NULL;
	if (common->others != other->others || !common->owner)
		common->others = 0;
	if (common->readers != other->readers)
		common->readers = 0;
}

void task_put_text(struct strbuf *buf, const struct ktask *task)
{
	strbuf_puts_escaped(buf, task->comm);
	strbuf_printf(buf, " [%d]", task->tid);
}

static void put_labelled(struct strbuf *buf, const char *label, const char *text)
{
	if (!text)
		return;
	strbuf_puts(buf, label);
	strbuf_puts_escaped(buf, text);
}

void wait_put_text(struct strbuf *buf, const struct wait *wait)
{
	const bool is_pipe = wait->kind == WAIT_PIPE_READ || wait->kind == WAIT_PIPE_WRITE;

	strbuf_puts(buf, kinds[wait->kind].text);
	put_labelled(buf, " ", wait->name);
	if (wait->addr && !wait->name && !wait->file && wait->kind != WAIT_PTHREAD_JOIN)
		strbuf_printf(buf, " %#lx", wait->addr);
	put_labelled(buf, is_pipe ? ", " : wait->name ? " of " : " on ", wait->file);
	if (wait->process) {
		strbuf_puts(buf, " of ");
		task_put_text(buf, wait->process);
	}
	put_labelled(buf, ", on device ", wait->device);
	if (wait->owner) {
		strbuf_puts(buf, kinds[wait->kind].owner);
		task_put_text(buf, wait->owner);
	}
	if (wait->others)
		strbuf_printf(buf, " and %u more", wait->others);
	if (wait->readers)
		strbuf_printf(buf, ", held by %u %s", wait->readers,
			      wait->readers == 1 ? "reader" : "readers");
}

void task_put_json(struct json *json, const struct ktask *task)
{
	json_int(json, "pid", task->pid);
	json_int(json, "tid", task->tid);
	json_string(json, "comm", task->comm);
}

void wait_put_json(struct json *json, const struct wait *wait)
{
	if (!wait->kind) {
		json_null(json, "waits_for");
		return;
	}
	json_open_object(json, "waits_for");
	json_string(json, "kind", kinds[wait->kind].name);
	json_hex_if(json, "addr", wait->addr, wait->addr);
	json_string(json, "name", wait->name);
	json_string(json, "file", wait->file);
	json_string(json, "device", wait->device);
	json_uint_if(json, "process", wait->process ? wait->process->pid : 0, wait->process);
	if (wait->owner) {
		json_open_object(json, "owner");
		task_put_json(json, wait->owner);
		json_close_object(json);
	} else {
		json_null(json, "owner");
	}
	json_uint_if(json, "other_owners", wait->others, wait->others);
	json_uint_if(json, "readers", wait->readers, wait->readers);
	json_close_object(json);
}
