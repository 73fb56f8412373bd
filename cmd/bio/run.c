/* The run of `ktrace bio`: set up the kernel side, then pass its events to rows and summary. */
#include "cmd/bio/run.h"

#include "bpf/lib/preempt.h"
#include "cmd/bio/hooks.h"
#include "cmd/bio/inflight.h"
#include "cmd/bio/rows.h"
#include "cmd/bio/stacks.h"
#include "cmd/bio/stuck.h"
#include "cmd/bio/summary.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "core/stack/kernel_stack.h"
#include "core/stack/user/user_stacks.h"
#include "symbols/jit.h"

#include "bio.bpf.image.h"
#include "bio_stacks.bpf.image.h"

#include <inttypes.h>
#include <sys/mman.h>

/* How often to look for stuck I/O and for new mounts. */
#define TICK_NS (100 * NS_PER_MS)

struct tracer {
	const struct bio_options *options;
	struct session *session;
	struct source *source;
	struct bpf_object *obj;
	struct bio_state *state;
	struct io_stacks *stacks; /* NULL unless they are taken */
	struct files files;
	struct rows rows;
	struct io_summary summary;
	struct stuck stuck;
	eventvec stuck_rows; /* found, and waiting for their turn in time */
	bool saw_writeback;
};

static void tracer_deinit(struct tracer *tracer)
{
	files_deinit(&tracer->files);
	rows_deinit(&tracer->rows);
	io_summary_deinit(&tracer->summary);
	vec_deinit(&tracer->stuck.busy);
	vec_deinit(&tracer->stuck_rows);
	io_stacks_freep(&tracer->stacks);
	session_freep(&tracer->session);
	if (tracer->state)
		munmap(tracer->state, sizeof(*tracer->state));
	bpf_object__close(tracer->obj);
}

/* More memory holds more dirty files, and goes with more disks: an entry for each `bytes` of it. */
static uint32_t entries_by_memory(uint64_t bytes, uint32_t least, uint32_t most)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();

	return MIN(MAX(memory / bytes, least), most);
}

static struct bpf_map *map(const struct tracer *tracer, const char *name)
{
	return bpf_object__find_map_by_name(tracer->obj, name);
}

static struct bio_config config_of(const struct bio_options *options)
{
	bool keys = output_wants_keys(&options->common.output);

	return (struct bio_config){
		.only_device = options->device,
		.min_latency = options->min_latency,
		.kernel_depth_max = kernel_stack_depth_max(),
		.find_pattern = keys || options->shown & ROWS_PATTERN,
		.name_files = keys || options->summary || options->shown & ROWS_LONG,
		.dirty_files_max = entries_by_memory(256 << 10, 16384, 262144),
		.dirty_chunks_max = entries_by_memory(512 << 10, 16384, 262144),
	};
}

static void size_maps(const struct tracer *tracer, const struct bio_config *config)
{
	bpf_map__set_max_entries(map(tracer, "dirty_files"), config->dirty_files_max);
	bpf_map__set_max_entries(map(tracer, "dirty_chunks"), config->dirty_chunks_max);
	bpf_map__set_max_entries(map(tracer, "ios"), entries_by_memory(2 << 20, 16384, 131072));
	if (!config->name_files)
		bpf_map__set_max_entries(map(tracer, "names_sent"), 1);
	if (!config->find_pattern)
		bpf_map__set_max_entries(map(tracer, "heads"), 1);
	if (!tracer->stacks)
		return;
	bpf_map__set_max_entries(map(tracer, "page_stacks"),
				 entries_by_memory(128 << 10, 32768, 524288));
	user_stacks_configure(tracer->obj, tracer->source->target);
}

static int load(struct tracer *tracer)
{
	struct bio_config config = config_of(tracer->options);
	int err;

	tracer->obj = loader_open(tracer->stacks ? &bio_stacks_image : &bio_image,
				  source_open_options(tracer->source));
	if (!tracer->obj)
		return log_errno("cannot open the block I/O probes");
	size_maps(tracer, &config);
	err = hooks_configure(tracer->obj, &config);
	if (err)
		return err;
	if (bpf_map__set_initial_value(map(tracer, ".rodata.bio"), &config, sizeof(config)))
		return log_errno("cannot configure the block I/O probes");
	err = source_load(tracer->source, tracer->obj,
			  session_buffer_size(tracer->session, tracer->stacks ? 8 << 20 : 4 << 20),
			  tracer->stacks);
	if (err)
		return err;
	tracer->state = loader_map_memory(tracer->obj, ".data.bio", sizeof(*tracer->state));
	if (!tracer->state)
		return log_errno("cannot map the block I/O probes' memory");
	if (config.name_files)
		files_init(&tracer->files, &tracer->state->name_epoch);
	hooks_attach_optional(tracer->obj, &tracer->source->links);
	return tracer->stacks ? io_stacks_attach(tracer->stacks, tracer->source) : 0;
}

/*
 * The stream lags the clock a little. Stuck rows wait for the first completion after them, or for
 * the next tick, so that time never runs backwards.
 */
static void print_stuck(struct tracer *tracer)
{
	vec_for_each(io, &tracer->stuck_rows) {
		uint64_t time = session_time_of_day(tracer->session, io->event.time);

		rows_print(&tracer->rows, time, io,
			   files_find(&tracer->files, io->cause.file, time), true);
	}
	tracer->stuck_rows.count = 0;
}

static void handle_tick(void *context)
{
	struct tracer *tracer = context;

	print_stuck(tracer);
	if (tracer->files.epoch)
		files_check_mounts(&tracer->files);
	if (tracer->options->stuck)
		stuck_find(&tracer->stuck, timebase_now(&tracer->session->timebase),
			   &tracer->stuck_rows);
}

static void handle_sideband(void *context, const struct record *record)
{
	struct tracer *tracer = context;

	if (tracer->stacks)
		io_stacks_feed(tracer->stacks, record);
}

static void handle_record(void *context, const struct record *record)
{
	struct tracer *tracer = context;
	uint64_t time = session_time_of_day(tracer->session, record->time);
	const struct bio_event *io = record->data;
	const struct file_name *file;

	if (tracer->stacks && io_stacks_feed(tracer->stacks, record))
		return;
	if (io->event.kind == BIO_EVENT_NAME) {
		files_add(&tracer->files, record->data, time);
		return;
	}
	if (tracer->stuck_rows.count && record->time >= tracer->stuck_rows.items[0].event.time)
		print_stuck(tracer);

	file = files_find(&tracer->files, io->cause.file, time);
	if (!tracer->rows.only_stuck || tracer->session->out.tee)
		rows_print(&tracer->rows, time, io, file, false);
	if (tracer->options->summary)
		io_summary_add(&tracer->summary, io, file);
	if (tracer->stacks)
		io_stacks_add(tracer->stacks, io);
	tracer->saw_writeback |= io->cause.kind == BIO_KIND_WRITEBACK;
	tracer->session->out.events++;
}

static int tracer_start(struct tracer *tracer)
{
	static const struct source_ops ops = { .event = handle_record,
					       .sideband = handle_sideband,
					       .tick = handle_tick,
					       .covers_misses = true };
	const struct bio_options *options = tracer->options;
	int err = session_open(&tracer->session, &options->common);
	struct session *session = tracer->session;

	if (!err && bio_takes_stacks(options)) {
		const char *lack = feature_lacks_user_stacks();

		err = lack ? log_error(-EOPNOTSUPP, "%s", lack) :
			     io_stacks_open(&tracer->stacks, options, session);
	}
	if (err)
		return err;
	tracer->source = session_add(session, &ops, tracer);
	tracer->source->interval = TICK_NS;
	err = load(tracer);
	if (err)
		return err;

	rows_init(&tracer->rows, &session->out, options->shown,
		  options->common.output.time ?: TABLE_TIME_ELAPSED);
	tracer->rows.only_stuck = options->no_rows;
	tracer->summary.only_device = options->device;
	tracer->stuck.limit = options->stuck;
	tracer->stuck.ios_fd = bpf_map__fd(map(tracer, "ios"));
	if (options->stuck && target_is_everything(&session->target))
		stuck_watch_earlier(&tracer->stuck, options->device,
				    timebase_now(&session->timebase));
	return session_start(session);
}

static void report_overflow(struct session *session, const char *table, uint64_t count,
			    const char *effect)
{
	static const struct column columns[] = { { "table" }, { "count" } };

	if (count && table_row_or_note(&(struct table){ TABLE(&session->out, "overflow", columns) },
				       session_time(session),
				       (struct cell[]){ cell_string(table), cell_uint(count) }))
		log_note("%" PRIu64 " %s", count, effect);
}

/* The kernel side notices a missed end only when the address is used again. */
static void report_missed_ends(struct tracer *tracer)
{
	struct session *session = tracer->session;
	size_t size;
	const struct preempt_config *preempt =
		bpf_map__initial_value(map(tracer, ".rodata.preempt"), &size);
	uint64_t left = 0;

	/* Where tracepoints are not preemptible, the spares see every end. */
	if (preempt->preemptible && tracer->source->links.tracepoints.count)
		left = inflight_count_missed(bpf_map__fd(map(tracer, "ios")),
					     timebase_now(&session->timebase));
	if (left)
		output_lost(&session->out, session_time(session), left, "events");
	if (tracer->state->missed_ends + left >= session->out.lost)
		session->loss_remedy = "The kernel did not run the probe as they completed, "
				       "so a larger buffer cannot help.";
}

static int tracer_finish(struct tracer *tracer)
{
	const struct bio_options *options = tracer->options;
	struct session *session = tracer->session;
	int err = 0, status;

	print_stuck(tracer);
	report_missed_ends(tracer);
	if (options->summary)
		io_summary_print(&tracer->summary, &session->out, session_time(session),
				 options->top);
	if (tracer->stacks) {
		err = io_stacks_report(tracer->stacks, session_time(session));
		report_overflow(
			session, "stacks", io_stacks_dropped(tracer->stacks),
			"I/Os have bytes whose stack there was no room to remember. The total is right.");
	}
	report_overflow(
		session, "in_flight", tracer->state->overflows.in_flight,
		"I/Os found the table of those in flight full. They have no owner, or are counted as lost.");
	report_overflow(
		session, "dirty_pages", tracer->state->overflows.dirtiers,
		"writes have no owner, because more was dirty at once than can be remembered.");
	report_overflow(
		session, "links", tracer->state->overflows.links,
		"I/Os may have lost their owner, because too many waited at once in volumes or on cgroup limits.");
	if (!target_is_everything(&session->target) && tracer->state->dirtied_in_scope &&
	    !tracer->saw_writeback && !options->device && !options->min_latency &&
	    !options->common.output.json && !output_flush(&session->out))
		log_note(
			"buffered writes are not shown until they reach the disk. Run sync before the trace ends to see them.");
	status = session_finish(session);
	if (tracer->stacks && !session->out.error)
		jit_hint();
	return err ?: status;
}

int bio_run(const void *options)
{
	_cleanup_(tracer_deinit) struct tracer tracer = { .options = options };
	int err = tracer_start(&tracer);

	if (err)
		return err;

	if (!tracer.options->no_rows || tracer.options->stuck)
		table_header(&tracer.rows.table);
	else if (!tracer.options->common.output.json)
		strbuf_puts(&tracer.session->out.buf, "Tracing block I/O... Hit Ctrl-C to end.\n");
	session_run(tracer.session);
	return tracer_finish(&tracer);
}
