/* ktrace bt: kernel back traces in which every frame is proved. */
#include "cmd/bt/choice.h"
#include "cmd/bt/dump/dump.h"
#include "cmd/bt/filter.h"
#include "cmd/bt/user.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "symbols/jit.h"

#define WAIT_ATTEMPTS 3

static struct unwind_options unwinding(const struct bt_options *options)
{
	return (struct unwind_options){
		.method = options->method,
		.list_dropped =
			!options->group && (options->explain || options->common.output.json),
	};
}

/* `status` is a failure that has not kept the rest from being shown. */
static int finish(struct bt_report *report, int status)
{
	const struct bt_options *options = report->options;
	int err = bt_report_finish(report);

	if (!report->out.events && *options->states && !status)
		log_note("no task%s is in state %s.", options->all ? "" : " of those",
			 options->states);
	jit_hint();
	return err ?: status == -EPIPE ? 0 : status;
}

static int show_live(struct bt_report *report, struct choice *choice, struct live *live)
{
	const struct bt_options *options = report->options;
	const struct unwind_options how = unwinding(options);
	_cleanup_(user_reader_deinit) struct user_reader user = { report };
	_cleanup_(backtrace_deinit) struct backtrace trace = {};
	int status = choice_check(choice, &live->tasks);

	vec_for_each(task, &live->tasks) {
		const struct stack *user_stack = NULL;
		struct wait wait;
		bool there;

		if (!choice_has(choice, task))
			continue;
		there = !*options->states || live_refresh(live, task);
		if (there && !choice_has_state(choice, task))
			continue;
		for (int i = 0; there && i < WAIT_ATTEMPTS; i++) {
			there = options->user ? user_backtrace(&user, live, task, &how, &trace,
							       &user_stack) :
						live_backtrace(live, task, &how, &trace);
			if (!there || !options->waits || chains_read(report->chains, &trace, &wait))
				break;
		}
		if (there)
			choice_note(choice, &live->kernel, &live->layout, &trace.task);
		else if (choice_names(choice, task))
			status = log_error(-ESRCH, "task %d ended before it could be read.",
					   task->tid);
		if (there && choice_has_state(choice, &trace.task) &&
		    bt_report_trace(report, &trace, user_stack, options->waits ? &wait : NULL))
			break;
	}
	return status;
}

static int run_live(const struct bt_options *options, const struct image *image)
{
	_cleanup_(live_freep) struct live *live = NULL;
	_cleanup_(bt_report_deinit) struct bt_report report = {};
	_cleanup_(choice_deinit) struct choice choice = { options };
	int err = live_open(&live);

	if (!err && image) {
		err = image_check(image, &live->kernel, "the running kernel");
		live->kernel.image = image->kernel.code;
		live->kernel.image_slide = live->kernel.text - image->kernel.text;
	}
	err = err ?: live_list_tasks(live);
	err = err ?: choice_read_cgroup(&choice, NULL, &live->tasks);
	err = err ?: choice_check_any(&choice, &live->tasks);
	err = err ?: bt_report_open(&report, options);
	if (err)
		return err;
	if (options->children) {
		vec_for_each(task, &live->tasks)
			live_refresh(live, task);
		choice_add_descendants(&choice, &live->tasks);
	}
	if (options->waits)
		report.chains = chains_new(&live->kernel, &live->layout, &live->tasks, true);
	bt_report_find_lines(&report, &live->kernel, true);
	err = finish(&report, show_live(&report, &choice, live));
	choice_hint(&choice);
	return err;
}

/* By default the task that crashed or, if that is not known, all that were running. */
static bool is_default(const struct dump *dump, const struct ktask *task)
{
	return task->on_cpu && (dump->panic_cpu < 0 || task->cpu == dump->panic_cpu);
}

static bool needs_every_task(const struct bt_options *options)
{
	return options->all || options->common.target.pids.count || options->children ||
	       options->waits || options->common.target.cgroup;
}

static int show_dump(struct bt_report *report, struct choice *choice, struct dump *dump)
{
	const struct bt_options *options = report->options;
	const bool by_default = !options->all && !names_tasks(options);
	const struct unwind_options how = unwinding(options);
	_cleanup_(freep) char *panic =
		by_default ? panic_message(&dump->file, dump->kernel.data) : NULL;
	_cleanup_(backtrace_deinit) struct backtrace trace = {};
	int status = choice_check(choice, &dump->tasks);
	size_t shown = 0;
	struct wait wait;

	if (panic)
		bt_report_panic(report, &dump->kernel, panic);
	if (by_default && dump->panic_cpu < 0)
		log_note(
			"the dump names no task that crashed, so these are the ones that were running.");
	vec_for_each(task, &dump->tasks) {
		if (by_default ? !is_default(dump, task) :
				 !choice_has(choice, task) || !choice_has_state(choice, task))
			continue;
		shown++;
		choice_note(choice, &dump->kernel, &dump->layout, task);
		dump_backtrace(dump, task, &how, &trace);
		if (options->waits)
			chains_read(report->chains, &trace, &wait);
		if (bt_report_trace(report, &trace, NULL, options->waits ? &wait : NULL))
			break;
	}
	if (by_default && !shown)
		status = log_error(
			-ENODATA,
			"the task that was running cannot be read. --all shows those that can.");
	if (dump->tasks_damaged && (needs_every_task(options) || status))
		status = log_error(
			-EBADMSG,
			"the dump's list of tasks is incomplete: pages are missing or damaged. Some tasks may not be shown.");
	return status;
}

static int run_dump(const struct bt_options *options, struct dump *dump)
{
	_cleanup_(bt_report_deinit) struct bt_report report = {};
	_cleanup_(choice_deinit) struct choice choice = { options };
	int err = dump_read_tasks(dump, options->tids.items,
				  needs_every_task(options) ? 0 : options->tids.count);

	err = err ?: choice_read_cgroup(&choice, &dump->kernel, &dump->tasks);
	if (!err && !dump->tasks_damaged)
		err = choice_check_any(&choice, &dump->tasks);
	err = err ?: bt_report_open(&report, options);
	if (err)
		return err;
	if (options->children)
		choice_add_descendants(&choice, &dump->tasks);
	if (options->waits)
		report.chains = chains_new(&dump->kernel, &dump->layout, &dump->tasks, false);
	bt_report_find_lines(&report, &dump->kernel, false);
	err = finish(&report, show_dump(&report, &choice, dump));
	choice_hint(&choice);
	return err;
}

/* `kernel` has the code, from the file `source`. It may be NULL. */
static int run_text(const struct bt_options *options, struct kernel *kernel, const char *source)
{
	_cleanup_(bt_report_deinit) struct bt_report report = {};
	_cleanup_(closep) int fd = filter_open(options);
	int err = fd < 0 ? fd : bt_report_open(&report, options);

	if (err)
		return err;
	if (kernel)
		bt_report_find_lines(&report, kernel, false);
	err = filter_text(&report, fd, kernel, source);
	/* A text that is refused before any result leaves the output files as they were. */
	return err && !report.out.begun && !report.out.events ? err : finish(&report, err);
}

static int bt_run(const void *opts)
{
	const struct bt_options *options = opts;
	_cleanup_(image_freep) struct image *image = NULL;
	_cleanup_(dump_freep) struct dump *dump = NULL;
	int err = options->image ? image_open(&image, options->image) : 0;

	if (!err && options->core)
		err = dump_open(&dump, options->core, image);
	if (err)
		return err;
	if (!options->text)
		return dump ? run_dump(options, dump) : run_live(options, image);
	if (dump)
		return run_text(options, &dump->kernel, options->core);
	return run_text(options, image ? &image->kernel : NULL, options->image);
}

static const char *lacks_live_tasks(void)
{
	return live_lacks_memory() ?: feature_lacks_btf() ?: feature_lacks_kernel_symbols();
}

/* Text and dumps need nothing. */
static const struct need bt_needs[] = {
	{ "live tasks, through BPF or /proc/kcore", lacks_live_tasks, .optional = true,
	  .trial = "%d" },
	{},
};

const struct command bt_command = {
	.name = "bt",
	.summary = "Where is it stuck, or where did the kernel crash? Back traces",
	.alias = "btx",
	.alias_args = (const char *const[]){ "--text", "-", NULL },
	.argp = &bt_argp,
	.options_size = sizeof(struct bt_options),
	.run = bt_run,
	.options_deinit = bt_options_deinit,
	.needs = bt_needs,
	.complete = bt_complete,
};
