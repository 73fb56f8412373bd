#include "cmd/syscalls/recorder.h"

#include "cmd/syscalls/bpf/probes.h"
#include "cmd/syscalls/bpf/tracker.h"
#include "core/base/log.h"
#include "core/event/reader.h"

#include <inttypes.h>
#include <sys/wait.h>

#define BUFFER_SIZE (8 << 20)

/* What has come so far of one thread's history. Each CPU sends one at a time. */
struct history {
	uint32_t tid;
	struct strbuf records;
};

struct recorder {
	struct recorder_options options;
	struct session *session;
	struct sys_settings settings;
	struct sys_probes probes;
	struct history *histories;
	uint64_t lost;
};

static void print_pending(struct tracker *tracker, struct printer *printer)
{
	for (const struct sys_event *event; (event = tracker_next(tracker));)
		printer_event(printer, event);
}

static void feed(struct tracker *tracker, struct printer *printer, const struct sys_record *head,
		 size_t size)
{
	const struct record record = { .time = head->event.time, .data = head, .size = size };

	tracker_feed(tracker, &record);
	print_pending(tracker, printer);
}

/* Returns how many calls there are in `text`. */
static uint64_t replay(struct recorder *recorder, const struct strbuf *records,
		       const struct sys_task_record *end, struct strbuf *text)
{
	const struct sys_settings *settings = &recorder->settings;
	struct output out = { .options = settings->common.output, .in_memory = true };
	_cleanup_(tracker_freep) struct tracker *tracker = tracker_new(settings, false, NULL);
	_cleanup_(printer_freep) struct printer *printer =
		printer_new(settings, recorder->session, &out);

	for (size_t at = 0, size; at + sizeof(struct sys_record) <= records->len; at += size) {
		struct sys_record *head = (void *)(records->data + at);

		size = head->event.lost;
		if (size < sizeof(*head) || size > records->len - at)
			break;
		/* An exec may have changed it. */
		head->tid = end->head.tid;
		/* As under ptrace, only SIGKILL hides a result: a write's EPIPE is shown. */
		if (WIFSIGNALED(end->value) && WTERMSIG(end->value) != SIGKILL)
			head->event.flags &= ~SYS_KILLED;
		feed(tracker, printer, head, size);
	}
	feed(tracker, printer, &end->head, sizeof(*end));
	tracker_leave(tracker, end->head.event.time, false);
	print_pending(tracker, printer);
	printer_finish(printer);
	*text = TAKE(out.buf, (struct strbuf){});
	return out.events;
}

static void deliver(struct recorder *recorder, const struct strbuf *records,
		    const struct sys_task_record *end)
{
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct recording recording = { end->head.tid, &text };

	if (records->len != end->stack)
		recording.truncated = "the buffer was full";
	else if (replay(recorder, records, end, &text) < recorder->options.calls &&
		 end->head.event.flags & SYS_HAS_GAP)
		recording.truncated = "no memory for earlier calls";
	if (end->head.event.flags & SYS_REFUSED)
		recording.truncated =
			"a 32-bit " ARCH_COMPAT_NAME " program's calls are not recorded";
	recorder->options.deliver(recorder->options.context, &recording);
}

static void take_record(void *context, const struct record *record)
{
	struct recorder *recorder = context;
	struct history *history = &recorder->histories[record->cpu];
	const struct sys_history_record *block = record->data;

	if (TAKE(history->tid, block->head.tid) != block->head.tid)
		history->records.len = 0;
	if (block->head.event.kind == HISTORY_BLOCK_KIND) {
		strbuf_put(&history->records, block->data, block->size);
	} else if (block->head.event.kind == SYS_RECORD_ENDED) {
		deliver(recorder, &history->records, record->data);
		strbuf_deinit(&history->records);
	}
}

static const char *loss_cause(const struct recorder *recorder)
{
	if (recorder->probes.state->threads_full)
		return "there was no room for the state of every thread. Narrow the scope";
	if (recorder->probes.state->unpaired)
		return "the kernel skipped their probes while BPF was busy. Stop other BPF tools";
	return "the buffer was full. Raise --buffer-size";
}

/* These are no lost rows, and are said when they begin and at the end. */
static void take_loss(void *context, const struct record *record)
{
	struct recorder *recorder = context;

	if (!recorder->lost)
		log_note("some calls are not being recorded: %s.", loss_cause(recorder));
	recorder->lost += record->lost;
}

static void report_losses(void *context)
{
	const struct recorder *recorder = context;

	if (recorder->lost)
		log_note("%" PRIu64 " calls or threads' histories were not recorded.",
			 recorder->lost);
}

const char *recorder_lacks(void)
{
	return loader_probes_allocate() ?
		       sys_bpf_lacks() :
		       "keeping calls in the kernel needs Linux 6.1. Use 'ktrace syscalls --last'.";
}

int recorder_open(struct recorder **result, struct session *session,
		  const struct recorder_options *options)
{
	static const struct source_ops ops = { .event = take_record,
					       .lost = take_loss,
					       .drained = report_losses };
	struct recorder *recorder = *result = xnew(struct recorder);
	struct sys_settings *settings = &recorder->settings;

	recorder->options = *options;
	recorder->session = session;
	recorder->histories = xcalloc(libbpf_num_possible_cpus(), sizeof(struct history));
	sys_settings_init(settings);
	settings->common.output.json = options->common->output.json;
	settings->common.buffer_size = session_buffer_size(session, BUFFER_SIZE);
	settings->overflow = SYS_OVERFLOW_DROP;
	settings->follow = settings->history = true;
	settings->last = options->calls;
	settings->filter.signals = 0;
	settings->format.quiet = SYS_QUIET_ALL;
	reader_lift_descriptor_limit(true);
	return sys_probes_load(&recorder->probes, settings, session_add(session, &ops, recorder));
}

int recorder_connect(const struct recorder *recorder, struct bpf_object *obj)
{
	static const char name[] = "history_wanted";

	if (bpf_map__reuse_fd(bpf_object__find_map_by_name(obj, name),
			      bpf_object__find_map_fd_by_name(recorder->probes.obj, name)))
		return log_errno("cannot connect the probes");
	return 0;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		strbuf_deinit(&recorder->histories[cpu].records);
	free(recorder->histories);
	sys_probes_deinit(&recorder->probes);
	sys_settings_deinit(&recorder->settings);
	free(recorder);
}
