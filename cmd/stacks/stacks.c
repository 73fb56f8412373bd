/* ktrace stacks: count the stacks that lead to an event, or weigh them by time or by bytes. */
#include "bpf/stacks/leaks.h"
#include "bpf/stacks/probe.h"
#include "bpf/stacks/scope.h"
#include "bpf/stacks/timer.h"
#include "bpf/stacks/waits.h"
#include "cmd/stacks/filter.h"
#include "cmd/stacks/listing.h"
#include "cmd/stacks/report.h"
#include "cmd/stacks/weigh/weigher.h"
#include "core/event/features.h"
#include "core/event/reader.h"
#include "core/os/helper.h"
#include "core/out/sink.h"
#include "core/stack/stackmap.h"
#include "stacks.bpf.image.h"
#include "stacks_user.bpf.image.h"
#include "symbols/jit.h"

/* Zero may be deinitialised. */
struct counter {
	struct session *session;
	struct bpf_object *obj;
	struct user_stacks *user; /* NULL with -K */
	struct probes probes;
	struct stackmap map;
	struct weigher weigher;
	struct filter filter;
	struct report report;
};

static void counter_deinit(struct counter *counter)
{
	report_deinit(&counter->report);
	if (counter->weigher.state)
		counter->weigher.ops->deinit(&counter->weigher);
	stackmap_deinit(&counter->map);
	probes_deinit(&counter->probes);
	user_stacks_freep(&counter->user);
	session_freep(&counter->session);
	bpf_object__close(counter->obj);
}

static void lay_out_probe(struct table *table, const struct cell *cells)
{
	strbuf_put_escaped(&table->out->buf, cells->text, cells->size);
	strbuf_putc(&table->out->buf, '\n');
}

static int list_probes(const struct stacks_options *options, const struct probe_request *request)
{
	static const struct column columns[] = { { "name" }, { "object" } };
	_cleanup_(probes_deinit) struct probes probes = {};
	_cleanup_(output_deinit) struct output out = {};
	struct table table = { TABLE(&out, "probe", columns), .layout = lay_out_probe };
	int err = probes_resolve(&probes, request);

	err = err ?: output_open(&out, &options->common.output, STDOUT_FILENO);
	if (err)
		return err;
	vec_for_each(site, &probes.sites)
		table_row(&table, clock_ns(CLOCK_REALTIME),
			  (struct cell[]){ cell_string(site->name), cell_string(site->object) });
	return output_close(&out);
}

/* Words for people go with plain text, and to stderr where the output is for a program. */
static void say(const struct stacks_options *options, struct output *out, struct strbuf *words)
{
	if (prints_blocks(options))
		strbuf_put(&out->buf, words->data, words->len);
	else
		fputs(strbuf_str(words), stderr);
}

static int print_listing(const struct stacks_options *options, struct output *out,
			 const struct bpf_object *obj)
{
	_cleanup_(strbuf_deinit) struct strbuf listing = {};
	int err = options->debug ? listing_put_object(&listing, obj) : 0;

	say(options, out, &listing);
	return err;
}

static void print_banner(const struct stacks_options *options, struct output *out,
			 const struct probes *probes)
{
	static const char *const weighed[] = {
		[MODE_OFF_CPU] = "the time off the CPU",
		[MODE_WALL] = "the time on and off the CPU",
		[MODE_LEAKS] = "the blocks that are allocated from now on",
	};
	_cleanup_(strbuf_deinit) struct strbuf banner = {};

	if (options->pattern) {
		strbuf_printf(&banner, "Tracing %zu functions for \"", probes->attached);
		strbuf_put_message(&banner, options->pattern, strlen(options->pattern));
		strbuf_putc(&banner, '"');
	} else if (options->mode == MODE_SAMPLE) {
		strbuf_printf(&banner, "Sampling at %u Hz", options->frequency);
	} else {
		strbuf_printf(&banner, "Tracing %s", weighed[options->mode]);
	}
	strbuf_puts(&banner, "... Hit Ctrl-C to end.\n");
	say(options, out, &banner);
}

static const struct weigher_ops *weigher_of(const struct stacks_options *options)
{
	static const struct weigher_ops *const weighers[] = {
		[MODE_OFF_CPU] = &weigher_waits_ops,
		[MODE_WALL] = &weigher_waits_ops,
		[MODE_LEAKS] = &weigher_leaks_ops,
	};

	return weighers[options->mode];
}

/* The object without it loads on kernels that have no user stacks, and so has no weighers either.
 */
static bool needs_unwinder(const struct stacks_options *options)
{
	return !options->kernel_only || weigher_of(options);
}

static int open_object(struct bpf_object **obj, const struct stacks_options *options,
		       const struct pattern *pattern, const struct bpf_object_open_opts *how)
{
	const struct stack_config config = {
		.kernel = !options->user_only,
		.user = !options->kernel_only,
		.at_entry = pattern ? pattern->kind == PATTERN_USER : options->mode == MODE_LEAKS,
		.per_process = options->per_process,
		.per_thread = options->per_thread,
		.by_cpu = options->by_cpu,
		.cpu = options->cpu,
	};

	*obj = loader_open(needs_unwinder(options) ? &stacks_user_image : &stacks_image, how);
	if (!*obj ||
	    bpf_map__set_initial_value(bpf_object__find_map_by_name(*obj, ".rodata.stacks"),
				       &config, sizeof(config)))
		return log_errno("cannot open the stacks probe");
	return 0;
}

/* A program that starts up under a probe sends a burst of new stacks, and of copies. */
static size_t buffer_size(const struct stacks_options *options)
{
	size_t size = options->mode != MODE_SAMPLE && !options->kernel_only ? 8 << 20 : 2 << 20;

	return stream_fit_size(size, 2 << 20, 32 << 20);
}

static int load_object(struct counter *counter, struct source *source,
		       const struct stacks_options *options)
{
	const struct user_stacks_options wanted = {
		.by_address = options->per_process || options->style & FRAME_ADDRESS,
		.defer_jit = true,
		.beyond_scope = options->weighing.wakers,
		.resolve_flags = options->style & FRAME_LINES ? RESOLVE_LINES : 0,
		.symbolizer_flags = options->symbolizer_flags,
	};
	/* A timer cannot flood the buffers while it waits for tables. */
	bool eager = !options->kernel_only && options->mode != MODE_SAMPLE;
	size_t size = session_buffer_size(counter->session, buffer_size(options));
	int err = kernel_names_configure(counter->obj);

	if (needs_unwinder(options))
		user_stacks_configure(counter->obj, source->target);
	err = err ?: source_load(source, counter->obj, size, eager);
	if (err || options->kernel_only)
		return err;
	return user_stacks_open(&counter->user, counter->obj, source->target, source->stream,
				&wanted);
}

static bool probes_user_code(const struct probe_request *request)
{
	const struct pattern *pattern = request->pattern;

	if (!pattern)
		return request->mode == MODE_LEAKS;
	return pattern->kind == PATTERN_USER || pattern->kind == PATTERN_USDT;
}

static void expect_files(struct user_stacks *user, const struct probes *probes)
{
	char **program = probes->request.scope->program;
	const char *last = "";

	if (strchr(program[0], '/'))
		user_stacks_expect(user, program[0]);
	vec_for_each(site, &probes->sites)
		if (site->path && strcmp(site->path, TAKE(last, site->path)))
			user_stacks_expect(user, site->object);
}

static int start(struct counter *counter)
{
	struct probes *probes = &counter->probes;
	int err;

	if (counter->user && probes->request.scope->program)
		expect_files(counter->user, probes);
	err = probes_attach(probes, counter->obj);
	if (err)
		return err;
	if (probes_user_code(&probes->request))
		reader_shed_uprobes();
	reader_raise_priority();
	/* The next one takes after us in both. */
	helper_dismiss();
	return session_start(counter->session);
}

static void take_record(void *context, const struct record *record)
{
	struct counter *counter = context;
	const struct weigher_ops *ops = counter->weigher.ops;

	if (record->kind == RECORD_EVENT && ops && ops->event &&
	    ops->event(&counter->weigher, record->data))
		return;
	stackmap_feed(&counter->map, record);
	if (record->kind == RECORD_SIDEBAND && counter->user)
		probes_notice(&counter->probes, record);
}

static int start_weigher(void *context)
{
	struct counter *counter = context;
	struct weigher *weigher = &counter->weigher;

	weigher->user = counter->user;
	return weigher->ops && weigher->ops->start ? weigher->ops->start(weigher) : 0;
}

static void stop_weigher(void *context)
{
	struct weigher *weigher = &((struct counter *)context)->weigher;

	if (weigher->ops)
		weigher->ops->stop(weigher);
}

static int weigh(void *context, bool due)
{
	struct weigher *weigher = context;

	return weigher->ops->weigh(weigher, due);
}

static uint64_t poll_probes(void *context, uint64_t now)
{
	struct counter *counter = context;
	struct weigher *weigher = &counter->weigher;

	probes_poll(&counter->probes);
	if (weigher->ops && weigher->ops->poll)
		weigher->ops->poll(weigher, now);
	return UINT64_MAX;
}

static void collect(struct counter *counter)
{
	struct session *session = counter->session;
	struct weigher *weigher = &counter->weigher;
	const char *remedy;

	stackmap_collect(&counter->map);
	filter_apply(&counter->filter, &counter->map.profile);
	remedy = probes_tell_losses(&counter->probes, &session->out, counter->map.time);
	if (weigher->ops)
		remedy = weigher->ops->tell_losses(weigher) ?: remedy;
	session->loss_remedy = remedy ?: session->loss_remedy;
}

/* Its intervals do not add up to the whole run, as what has grown may since have been freed. */
static bool shows_growth(const struct stacks_options *options)
{
	return options->mode == MODE_LEAKS && options->interval;
}

static void report_interval(void *context)
{
	struct counter *counter = context;

	collect(counter);
	if (!shows_growth(counter->report.options))
		report_add(&counter->report);
	report_print(&counter->report, counter->map.time);
	if (shows_growth(counter->report.options)) {
		profile_deinit(&counter->map.profile);
		counter->weigher.in_full = true;
		collect(counter);
		counter->weigher.in_full = false;
		report_add(&counter->report);
	}
	profile_deinit(&counter->map.profile);
}

static int finish(struct counter *counter, const struct stacks_options *options)
{
	struct output *out = &counter->session->out;
	int err, status;

	report_interval(counter);
	err = report_finish(&counter->report, session_time(counter->session));
	if (!counter->session->error && !out->events && !out->lost && !output_flush(out))
		probes_explain_silence(&counter->probes);
	if (prints_blocks(options))
		strbuf_puts(&out->buf, "Detaching...\n");
	status = session_finish(counter->session);
	if (!out->error) {
		filter_hint(&counter->filter);
		jit_hint();
	}
	return err ?: status;
}

static int configure_weigher(struct counter *counter, const struct stacks_options *options)
{
	counter->weigher = (struct weigher){
		.ops = weigher_of(options),
		.weighing = &options->weighing,
		.session = counter->session,
		.obj = counter->obj,
		.probes = &counter->probes,
		.map = &counter->map,
		.by_interval = options->interval,
	};
	return counter->weigher.ops ? counter->weigher.ops->configure(&counter->weigher) : 0;
}

static int count_stacks(const struct stacks_options *options, const struct probe_request *request)
{
	static const struct source_ops ops = { .start = start_weigher,
					       .event = take_record,
					       .sideband = take_record,
					       .poll = poll_probes,
					       .tick = report_interval,
					       .stop = stop_weigher };
	_cleanup_(counter_deinit) struct counter counter = { .filter.options = options };
	int err = session_open(&counter.session, &options->common);
	struct session *session = counter.session;
	struct source *source = session_add(session, &ops, &counter);

	source->interval = options->interval;
	err = err ?: report_init(&counter.report, options, &session->out, &counter.map.profile);
	err = err ?: probes_resolve(&counter.probes, request);
	err = err   ?:
		      open_object(&counter.obj, options, request->pattern,
				  source_open_options(source));
	err = err ?: probes_configure(&counter.probes, counter.obj, &session->target);
	err = err ?: configure_weigher(&counter, options);
	err = err ?: load_object(&counter, source, options);
	err = err ?: print_listing(options, &session->out, counter.obj);
	err = err   ?:
		      stackmap_init(&counter.map, session, counter.obj, counter.user,
				    report_detail(options), options->symbolizer_flags);
	counter.map.weigh = counter.weigher.ops ? weigh : NULL;
	counter.map.context = &counter.weigher;
	err = err ?: start(&counter);
	if (err)
		return err;
	if (!options->common.output.json)
		print_banner(options, &session->out, &counter.probes);
	session_run(session);
	return finish(&counter, options);
}

/* Where the kernel cannot take user stacks, its own are still worth having. */
static int count_what_is_possible(const struct stacks_options *asked,
				  const struct probe_request *request)
{
	struct stacks_options options = *asked;
	int err = needs_unwinder(&options) ? loader_check() : 0;
	const char *lack = err || !needs_unwinder(&options) ? NULL : feature_lacks_user_stacks();

	if (lack && (options.user_only || weigher_of(&options) || probes_user_code(request)))
		return log_error(-EOPNOTSUPP, "%s", lack);
	if (lack) {
		log_note("showing kernel stacks only, as with -K: %s", lack);
		options.kernel_only = true;
	}
	return err ?: count_stacks(&options, request);
}

static int stacks_run(const void *opts)
{
	const struct stacks_options *options = opts;
	_cleanup_(pattern_deinit) struct pattern pattern = {};
	const struct probe_request request = {
		.mode = options->mode,
		.pattern = options->pattern ? &pattern : NULL,
		.frequency = options->frequency,
		.method = options->method,
		.symbolizer_flags = options->symbolizer_flags,
		.scope = &options->common.target,
		.list_only = options->list,
	};
	int err =
		options->pattern ? pattern_parse(&pattern, options->pattern, options->is_regex) : 0;

	if (err)
		return err;
	if (options->pattern && probes_mean_tracepoint(&request))
		pattern.kind = PATTERN_TRACEPOINT;
	if (options->kernel_only && probes_user_code(&request))
		return log_usage("a probe on user code has no kernel stack. Drop -K.");
	return options->list ? list_probes(options, &request) :
			       count_what_is_possible(options, &request);
}

static void stacks_complete(const char *placeholder, const char *prefix, strvec *words)
{
	const struct probe_request request = {
		.scope = &(struct target_options){},
		.list_only = true,
	};

	if (!placeholder)
		probes_complete(&request, prefix, words);
}

static const char *lacks_user_functions(void)
{
	return feature_lacks_user_stacks() ?: probes_lack_user_functions();
}

static const struct need stacks_needs[] = {
	SESSION_NEEDS,
	{ "kernel stacks at tracepoints", TRIAL("-K t:sched:sched_process_exit") },
	{ "--sample", .optional = true, TRIAL("-K --sample 1") },
	{ "kernel functions", feature_lacks_function_probes, .optional = true,
	  TRIAL("-K kernel_restart") },
	{ "many kernel functions at once", feature_lacks_kprobe_multi, .optional = true },
	{ "user stacks", feature_lacks_user_stacks, .optional = true,
	  TRIAL("-U t:sched:sched_process_exec") },
#ifdef KTRACE_STATIC /* it has no function that could be probed by name */
	{ "user functions", lacks_user_functions, .optional = true },
#else
	{ "user functions", lacks_user_functions, .optional = true, TRIAL("c:abort") },
#endif
	{ "--off-cpu and --wall", feature_lacks_user_stacks, .optional = true, TRIAL("--wall") },
	{ "--cgroup", feature_lacks_cgroup2, .optional = true },
	{},
};

const struct command stacks_command = {
	.name = "stacks",
	.summary = "Who calls this? Why is it slow, or why does it grow? Stacks",
	.alias = "stackcount",
	.alias_bpfcc = true,
	.argp = &stacks_argp,
	.options_size = sizeof(struct stacks_options),
	.run = stacks_run,
	.needs = stacks_needs,
	.complete = stacks_complete,
};
