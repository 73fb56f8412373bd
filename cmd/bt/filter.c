#include "cmd/bt/filter.h"

#include "cmd/bt/live/live.h"
#include "cmd/bt/paste/paste.h"
#include "cmd/bt/paste/place.h"
#include "core/base/log.h"
#include "core/event/features.h"

#include <fcntl.h>
#include <sys/utsname.h>

struct filter {
	struct bt_report *report;
	struct kernel *given;
	const char *source;
	struct paste_fit fit; /* of all traces so far, to the given kernel */
	struct live *live;
	bool live_tried, told_need, told_obstacle;
	size_t traces, flawed;
	const char *flaw; /* the first */
	struct backtrace trace;
};

static bool other_release(const struct passage *passage, const char *release)
{
	return *passage->release && *release && strcmp(passage->release, release);
}

/* A line that was mistyped, or a call that was patched in at boot, is no reason to refuse. */
static int check_given(struct filter *filter, struct passage *passage)
{
	struct paste_fit fit = paste_fit(filter->given, passage), *all = &filter->fit;

	if (other_release(passage, filter->given->release))
		return log_error(
			-EINVAL,
			"%s is Linux %s, but the text comes from %s. Give the image of that kernel.",
			filter->source, filter->given->release, passage->release);
	all->compared += fit.compared;
	all->misfits += fit.misfits;
	if (fit.misfits >= 3 && fit.misfits * 2 > fit.compared)
		all = &fit; /* whatever came before it, this trace is another kernel's */
	else if (all->misfits < 2 || all->misfits * 5 <= all->compared)
		return 0;
	return log_error(
		-EINVAL,
		"%s (Linux %s) is not the kernel that this text comes from: %zu of %zu frames do not fit its code. Give the image of that kernel.",
		filter->source, filter->given->release, all->misfits, all->compared);
}

static struct kernel *running_kernel(struct filter *filter, struct passage *passage)
{
	struct utsname machine;
	struct paste_fit fit;

	uname(&machine);
	if (other_release(passage, machine.release))
		return NULL;
	if (!TAKE(filter->live_tried, true) && !live_lacks_memory() &&
	    !feature_lacks_kernel_symbols() && !feature_lacks_btf() && !live_open(&filter->live))
		bt_report_find_lines(filter->report, &filter->live->kernel, true);
	if (!filter->live)
		return NULL;
	fit = paste_fit(&filter->live->kernel, passage);
	return fit.compared && fit.misfits * 8 <= fit.compared ? &filter->live->kernel : NULL;
}

/* Leaves `*kernel` NULL, and says so once, if the frames cannot be checked. */
static int find_code(struct filter *filter, struct passage *passage, struct kernel **kernel)
{
	const char *obstacle = paste_defies_check(passage);

	if (obstacle) {
		if (!TAKE(filter->told_obstacle, true))
			log_note("%s.", obstacle);
		return 0;
	}
	*kernel = filter->given ?: running_kernel(filter, passage);
	if (!*kernel && !TAKE(filter->told_need, true))
		log_note(
			"frames cannot be checked without the code of the kernel that they come from%s%s. Give its vmlinuz with --kernel, or its dump with --core.",
			*passage->release ? ", Linux " : "", passage->release);
	return filter->given ? check_given(filter, passage) : 0;
}

/* The text is not ours, so it is escaped, but for its tabs. */
static void put_text(struct strbuf *buf, const char *text, size_t size)
{
	for (const char *tab; (tab = memchr(text, '\t', size));
	     size -= tab + 1 - text, text = tab + 1) {
		strbuf_put_message(buf, text, tab - text);
		strbuf_putc(buf, '\t');
	}
	strbuf_put_message(buf, text, size);
}

static void print_line(struct strbuf *buf, const struct paste_line *line, size_t *number)
{
	put_text(buf, line->text, line->number_at);
	if (line->number_end && line->verdict == VERDICT_DROP)
		strbuf_puts(buf, " --");
	else if (line->number_end)
		print_number(buf, (*number)++);
	put_text(buf, line->text + line->number_end, strlen(line->text + line->number_end));
	if (line->true_name) {
		strbuf_puts(buf, RENAMED_MARK);
		put_text(buf, line->true_name, strlen(line->true_name));
		strbuf_putc(buf, ')');
	}
	if (line->verdict == VERDICT_UNVERIFIED)
		strbuf_puts(buf, UNVERIFIED_MARK);
	if (line->reason) {
		strbuf_puts(buf, DROPPED_MARK);
		put_text(buf, line->reason, strlen(line->reason));
		strbuf_putc(buf, ')');
	}
	strbuf_putc(buf, '\n');
}

/* After the last frame, and the registers and source positions that go with it. */
static const struct paste_line *place_for_note(const struct passage *passage)
{
	const struct paste_line *place = NULL;

	vec_for_each(line, &passage->lines)
		if (line_is_frame(line) || (place == line - 1 && (line->kind == LINE_REGISTERS ||
								  line->kind == LINE_SOURCE)))
			place = line;
	return place;
}

/* A trace that has been checked gets a new note in place of any old one. */
static void print_passage(struct filter *filter, const struct passage *passage, bool checked)
{
	const struct bt_options *options = filter->report->options;
	const struct paste_line *noted = checked ? place_for_note(passage) : NULL;
	struct strbuf *buf = &filter->report->out.buf;
	size_t number = passage->lines.items[0].number; /* an excerpt stays one */

	vec_for_each(line, &passage->lines) {
		if (checked && line->kind == LINE_NOTE)
			continue;
		if (line->verdict != VERDICT_DROP || options->explain) {
			print_line(buf, line, &number);
		} else if (line->marker_end) {
			put_text(buf, line->text, line->marker_end);
			strbuf_putc(buf, '\n');
		}
		if (options->lines && line->frame)
			print_sources(filter->report, buf,
				      &filter->trace.frames.items[line->frame - 1]);
		if (line == noted)
			print_incomplete(buf, filter->trace.incomplete);
	}
}

static int take_passage(void *context, struct passage *passage)
{
	struct filter *filter = context;
	struct bt_report *report = filter->report;
	const bool keeps_form = !report->options->group && !report->out.options.json;
	struct kernel *kernel = NULL;

	if (passage->is_trace) {
		int err = find_code(filter, passage, &kernel);

		if (err)
			return err;
		filter->traces++;
		paste_check(kernel, passage, report->options->method != METHOD_SCAN,
			    &filter->trace);
		filter->flawed += !!passage->flaw;
		filter->flaw = filter->flaw ?: passage->flaw;
		if (!keeps_form)
			return bt_report_trace(report, &filter->trace, NULL, NULL);
		bt_report_count(report, &filter->trace, NULL);
	}
	if (keeps_form)
		print_passage(filter, passage, kernel || passage->flaw);
	return output_commit(&report->out);
}

static int read_all(struct paste *paste, struct output *out, int fd, const char *name)
{
	char bytes[64 << 10];
	ssize_t got = 0;
	int err = 0;

	/* Flushing after each read keeps `dmesg -w | btx` up to date. */
	while (!err && (got = read(fd, bytes, sizeof(bytes))) > 0) {
		err = paste_feed(paste, bytes, got);
		if (!err && out->buf.len)
			err = output_flush(out);
	}
	if (got < 0)
		return log_errno("cannot read %s", name);
	if (err == -EILSEQ)
		return log_error(
			err,
			"%s is not plain text. Convert UTF-16 with 'iconv -f UTF-16', unpack a compressed file, or give a dump with --core.",
			name);
	if (err == -E2BIG)
		return log_error(err,
				 "%s has a line of more than 1 MiB. Give a log or crash's output.",
				 name);
	return err ?: paste_finish(paste);
}

static const char *name_of(const struct bt_options *options)
{
	return strcmp(options->text, "-") ? options->text : "the input";
}

int filter_open(const struct bt_options *options)
{
	const bool piped = !strcmp(options->text, "-");
	int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			 open(options->text, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? log_errno("cannot open %s", name_of(options)) : fd;
}

int filter_text(struct bt_report *report, int fd, struct kernel *kernel, const char *source)
{
	const char *name = name_of(report->options);
	struct filter filter = { report, kernel, source };
	_cleanup_(paste_deinit) struct paste paste = { take_passage, &filter };
	int err;

	if (isatty(fd))
		log_note("paste the back traces, then press Ctrl-D.");
	err = read_all(&paste, &report->out, fd, name);
	if (!err && !filter.traces)
		log_note("%s has no back trace in the form of crash or of the kernel's log.", name);
	if (!err && filter.flawed == 1)
		log_note("a trace is incomplete: %s.", filter.flaw);
	else if (!err && filter.flawed)
		log_note("%zu traces are incomplete. In the first, %s.", filter.flawed,
			 filter.flaw);
	backtrace_deinit(&filter.trace);
	live_freep(&filter.live);
	return err;
}
