/*
 * The BPF engine's records, through the tracker and into the decoder. The input is a series of
 * records, each after a 16-bit size. A size of 0 stands for a pause.
 */
#include "cmd/syscalls/bpf/tracker.h"

/* Far above any real one, so that nothing is read from the /proc files of a living task. */
#define FAKE_TID (1 << 28)

struct follower {
	struct decoder decoder;
	struct sys_regs regs;
	pid_t in_call;
	struct strbuf out;
};

static void follow(struct follower *follower, const struct sys_event *event)
{
	struct sys_regs *regs = &follower->regs;

	follower->out.len = 0;
	if (event->entry && event->kind != SYS_EV_SIGNAL) {
		sys_event_regs(event, regs);
		follower->in_call = event->tid;
		decode_enter(&follower->decoder, regs, &follower->out);
	}
	if (event->exit && event->tid == TAKE(follower->in_call, 0)) {
		sys_regs_look(regs, event->exit);
		regs->ret = event->ret;
		decode_exit(&follower->decoder, regs, &follower->out);
		decode_result(&follower->decoder, regs, &follower->out);
	} else if (event->kind == SYS_EV_SIGNAL) {
		decode_siginfo(follower->decoder.options, event->entry, event->tid, event->siginfo,
			       &follower->out);
	}
}

static void drain(struct tracker *tracker, struct follower *follower)
{
	for (const struct sys_event *event; (event = tracker_next(tracker));)
		follow(follower, event);
}

static void feed(struct tracker *tracker, struct follower *follower, const uint8_t *data,
		 size_t size, uint64_t time)
{
	_cleanup_(freep) struct sys_record *head = xmemdup(data, size);
	const struct record record = { .time = time, .data = head, .size = size };

	if (size >= sizeof(*head)) {
		head->pid = FAKE_TID + head->pid % 4;
		head->tid = FAKE_TID + head->tid % 4;
	}
	if (size >= sizeof(struct sys_task_record) && head->event.kind == SYS_RECORD_RENUMBERED)
		((struct sys_task_record *)head)->value |= FAKE_TID;
	tracker_feed(tracker, &record);
	drain(tracker, follower);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct sys_settings settings = { .format = { .ip = true,
							   .pid_details = SYS_PID_COMM } };
	const struct decode_options options = { .string_limit = 32, .fd_details = FDINFO_ALL };
	_cleanup_(tracker_freep) struct tracker *tracker = tracker_new(&settings, size % 2, NULL);
	struct follower follower = { .decoder.options = &options };
	uint64_t time = 0;

	for (size_t at = 0, length; at + 2 <= size; at += length) {
		length = data[at] | data[at + 1] << 8;
		at += 2;
		length = MIN(length, size - at);
		time += length ? 1 : NS_PER_SEC;
		if (length)
			feed(tracker, &follower, data + at, length, time);
		else
			tracker_catch_up(tracker, time);
		drain(tracker, &follower);
	}
	tracker_leave(tracker, time, time & 1);
	drain(tracker, &follower);
	if (!tracker_is_empty(tracker))
		abort();
	decoder_deinit(&follower.decoder);
	strbuf_deinit(&follower.out);
	return 0;
}
