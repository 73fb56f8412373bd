#include "core/out/status.h"

#include "core/base/log.h"
#include "core/out/sink.h"

#include <inttypes.h>
#include <sys/utsname.h>

int output_start(struct output *out, uint64_t time)
{
	static const struct column columns[] = {
		{ "version" }, { "command" }, { "host" }, { "kernel" }
	};
	struct utsname machine;

	out->start_time = time;
	if (out->options.secondary)
		return output_flush(out);
	uname(&machine);
	table_row_or_note(
		&(struct table){ TABLE(out, "start", columns) }, time,
		(struct cell[]){ cell_string(KTRACE_VERSION), cell_string(out->options.command),
				 cell_string(machine.nodename), cell_string(machine.release) });
	return output_flush(out);
}

static bool report_missing(struct output *out, const char *type, uint64_t time, uint64_t count,
			   struct cell what)
{
	static const struct column columns[] = { { "count", .role = ROLE_MISSING }, { "what" } };

	return table_row_or_note(&(struct table){ TABLE(out, type, columns) }, time,
				 (struct cell[]){ cell_uint(count), what });
}

void output_lost(struct output *out, uint64_t time, uint64_t count, const char *what)
{
	out->lost += count;
	if (report_missing(out, "lost", time, count, cell_string(what)))
		log_note("lost %" PRIu64 " %s", count, what);
}

void output_skipped(struct output *out, uint64_t time, uint64_t count)
{
	if (count && report_missing(out, "skipped", time, count, CELL_LEFT_OUT))
		log_note(
			"the kernel skipped a probe up to %" PRIu64
			" times, in traced tasks or others, because BPF was busy on that CPU. "
			"Events may be missing; other BPF tools on this machine make that likelier.",
			count);
}

int output_finish(struct output *out, uint64_t time, const char *remedy)
{
	static const struct column columns[] = { { "events" }, { "lost" } };
	bool note =
		(out->lost || !out->options.secondary) &&
		table_row_or_note(&(struct table){ TABLE(out, "end", columns) }, time,
				  (struct cell[]){ cell_uint(out->events), cell_uint(out->lost) });
	int err = output_close(out);

	if (note && !out->error && out->lost)
		log_note("%" PRIu64 " of %" PRIu64 " events were lost in total. %s", out->lost,
			 out->events + out->lost, remedy);
	return err;
}
