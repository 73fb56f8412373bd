/* ktrace stacks: count the stacks that lead to a function, an event or a timer's tick. */
#include "bpf/stacks/scope.h"
#include "bpf/stacks/timer.h"
#include "cmd/stacks/listing.h"
#include "cmd/stacks/report.h"
#include "cmd/syscalls/decode/table.h"
#include "core/event/features.h"
#include "core/event/reader.h"
#include "core/os/helper.h"
#include "core/out/sink.h"
#include "core/stack/stackmap.h"
#include "stacks.bpf.skel.h"
#include "stacks_user.bpf.skel.h"

DEFINE_CLEANUP(struct bpf_object *, bpf_object__close);

static const char *syscall_name(unsigned int number)
{
	const struct sys_call *call = sys_call_by_number(ABI_NATIVE, number);

	return call ? call->name : NULL;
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
	_cleanup_(strbuf_deinit) struct strbuf banner = {};

	if (options->pattern) {
		strbuf_printf(&banner, "Tracing %zu functions for \"", probes->attached);
		strbuf_put_message(&banner, options->pattern, strlen(options->pattern));
		strbuf_putc(&banner, '"');
	} else {
		strbuf_printf(&banner, "Sampling at %u Hz", options->frequency);
	}
	strbuf_puts(&banner, "... Hit Ctrl-C to end.\n");
	say(options, out, &banner);
}

static int open_object(struct bpf_object **obj, const struct stacks_options *options,
		       const struct pattern *pattern, struct bpf_object_open_opts how)
{
	const struct stack_config config = {
		.kernel = !options->user_only,
		.at_entry = pattern && pattern->kind == PATTERN_USER,
		.per_process = options->per_process,
		.by_cpu = options->by_cpu,
		.cpu = options->cpu,
	};
	size_t size;
	const void *bytes = options->kernel_only ? stacks_bpf__elf_bytes(&size) :
						   stacks_user_bpf__elf_bytes(&size);

	how.object_name = "stacks";
	*obj = bpf_object__open_mem(bytes, size, &how);
	if (!*obj ||
	    bpf_map__set_initial_value(bpf_object__find_map_by_name(*obj, ".rodata.stacks"),
				       &config, sizeof(config)))
		return log_errno("cannot open the stacks probe");
	return 0;
}

/* `*user` stays NULL with -K. */
static int load_object(struct session *session, struct bpf_object *obj,
		       const struct stacks_options *options, struct user_stacks **user)
{
	const struct user_stacks_options wanted = {
		.by_address = options->per_process || options->style & FRAME_ADDRESS,
		.defer_jit = true,
		.resolve_flags = options->style & FRAME_LINES ? RESOLVE_LINES : 0,
		.symbolizer_flags = options->symbolizer_flags,
	};
	int err = kernel_names_configure(obj);

	if (err || options->kernel_only)
		return err ?: session_load(session, obj);
	user_stacks_configure(obj, &session->target);
	return session_load(session, obj) ?:
		       user_stacks_open(user, obj, &session->target, session->stream, &wanted);
}

static bool is_user_pattern(const struct pattern *pattern)
{
	return pattern && (pattern->kind == PATTERN_USER || pattern->kind == PATTERN_USDT);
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

static int start(struct session *session, struct probes *probes, struct bpf_object *obj,
		 struct user_stacks *user)
{
	int err;

	if (user && probes->request.scope->program)
		expect_files(user, probes);
	err = probes_attach(probes, obj);
	if (err)
		return err;
	if (is_user_pattern(probes->request.pattern))
		reader_shed_uprobes();
	reader_raise_priority();
	/* The next one takes after us in both. */
	helper_dismiss();
	session->chore = probes_tend;
	session->chore_context = probes;
	return session_start(session);
}

/* A program that starts up under a probe sends a burst of new stacks, and of copies. */
static size_t buffer_size(const struct stacks_options *options)
{
	size_t size = options->pattern && !options->kernel_only ? 8 << 20 : 2 << 20;

	return stream_fit_size(size, 2 << 20, 32 << 20);
}

static int report_intervals(struct session *session, struct probes *probes, struct stackmap *map,
			    struct report *report)
{
	const struct stacks_options *options = report->options;
	int step, err;

	do {
		step = stackmap_collect(map);
		session->loss_remedy = probes_tell_losses(probes, &session->out, map->time) ?:
					       session->loss_remedy;
		report_print(report, map->time);
	} while (step == SESSION_TICK);
	err = report_finish(report, session_time(session));
	if (!step && !session->out.events && !session->out.lost && !output_flush(&session->out))
		probes_explain_silence(probes);
	if (prints_blocks(options))
		strbuf_puts(&session->out.buf, "Detaching...\n");
	step = MIN(step, 0) ?: session_finish(session);
	return err ?: step;
}

static void notice_sideband(void *probes, const struct record *record)
{
	probes_notice(probes, record);
}

static int count_stacks(const struct stacks_options *options, const struct probe_request *request)
{
	const struct session_rules rules = {
		.buffer_size = buffer_size(options),
		.interval = options->interval,
		.sideband = !options->kernel_only,
		/* A timer cannot flood the buffers while it waits for tables. */
		.eager = !options->kernel_only && options->pattern,
	};
	_cleanup_(bpf_object__closep) struct bpf_object *obj = NULL;
	_cleanup_(session_freep) struct session *session = NULL;
	_cleanup_(user_stacks_freep) struct user_stacks *user = NULL;
	_cleanup_(probes_deinit) struct probes probes = {};
	_cleanup_(stackmap_deinit) struct stackmap map = {};
	_cleanup_(report_deinit) struct report report = {};
	const struct stackmap_options counting = {
		.detail = report_detail(options),
		.symbolizer_flags = options->symbolizer_flags,
		.sideband = notice_sideband,
		.context = &probes,
	};
	int err = session_open(&session, &options->common, &rules);

	err = err ?: report_init(&report, options, &session->out, &map.profile);
	err = err ?: probes_resolve(&probes, request);
	err = err ?: open_object(&obj, options, request->pattern, *session->open_options);
	err = err ?: probes_configure(&probes, obj, &session->target);
	err = err ?: load_object(session, obj, options, &user);
	err = err ?: print_listing(options, &session->out, obj);
	err = err ?: stackmap_init(&map, session, obj, user, &counting);
	err = err ?: start(session, &probes, obj, user);
	if (err)
		return err;
	if (!options->common.output.json)
		print_banner(options, &session->out, &probes);
	return report_intervals(session, &probes, &map, &report);
}

/* Where the kernel cannot take user stacks, its own are still worth having. */
static int count_what_is_possible(const struct stacks_options *asked,
				  const struct probe_request *request)
{
	struct stacks_options options = *asked;
	int err = options.kernel_only ? 0 : loader_check();
	const char *lack = err || options.kernel_only ? NULL : feature_lacks_user_stacks();

	if (lack && (options.user_only || is_user_pattern(request->pattern)))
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
		.pattern = options->pattern ? &pattern : NULL,
		.frequency = options->frequency,
		.method = options->method,
		.symbolizer_flags = options->symbolizer_flags,
		.scope = &options->common.target,
		.list_only = options->list,
		.syscall_name = syscall_name,
	};
	int err =
		options->pattern ? pattern_parse(&pattern, options->pattern, options->is_regex) : 0;

	if (err)
		return err;
	if (options->pattern && probes_mean_tracepoint(&request))
		pattern.kind = PATTERN_TRACEPOINT;
	if (options->kernel_only && is_user_pattern(request.pattern))
		return log_usage("a probe on user code has no kernel stack. Drop -K.");
	return options->list ? list_probes(options, &request) :
			       count_what_is_possible(options, &request);
}

static void stacks_complete(const char *placeholder, const char *prefix, strvec *words)
{
	const struct probe_request request = {
		.scope = &(struct target_options){},
		.list_only = true,
		.syscall_name = syscall_name,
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
	{ "--cgroup", feature_lacks_cgroup2, .optional = true },
	{},
};

const struct command stacks_command = {
	.name = "stacks",
	.summary = "Who calls this? Stacks that lead to a function or an event",
	.alias = "stackcount",
	.alias_bpfcc = true,
	.argp = &stacks_argp,
	.options_size = sizeof(struct stacks_options),
	.run = stacks_run,
	.needs = stacks_needs,
	.complete = stacks_complete,
};
