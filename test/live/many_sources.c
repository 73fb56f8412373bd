/*
 * many_sources ptrace|bpf PROGRAM...: one session with three sources. A syscall engine prints the
 * program's calls on stderr. Two copies of exit's probe print on stdout: one each
 * process that ends, and one each that fails.
 */
#include "bpf/exit/exit.h"
#include "cmd/syscalls/engine.h"
#include "exit.bpf.skel.h"

#include <sys/wait.h>

static void print_exit(void *name, const struct record *record)
{
	const struct exit_event *event = record->data;

	printf("%s %llu %d\n", (const char *)name, event->event.time, WEXITSTATUS(event->status));
}

static int add_exits(struct session *session, char *name, bool failed_only)
{
	static const struct source_ops ops = { .event = print_exit, .covers_misses = true };
	struct source *source = session_add(session, &ops, name);
	struct exit_bpf *bpf = exit_bpf__open_opts(source_open_options(source));

	bpf->rodata_exit->config.failed_only = failed_only;
	bpf_program__set_autoload(bpf->progs.exit_before_mm, false);
	bpf_program__set_autoload(bpf->progs.note_signal, false);
	bpf_program__set_autoload(bpf->progs.note_handler, false);
	return source_load(source, bpf->obj, 1 << 20, false);
}

int main(int argc, char **argv)
{
	struct sys_settings settings = { .follow = true, .common.target.program = argv + 2 };
	struct engine *engine;
	int err;

	loader_init_log();
	sys_settings_init(&settings);
	settings.engine = strcmp(argv[1], "bpf") ? SYS_ENGINE_PTRACE : SYS_ENGINE_BPF;
	err = sys_engine_open(&engine, &settings);
	err = err ?: printer_open(&engine->printer, &settings, engine->session, engine->traits);
	err = err ?: add_exits(engine->session, "ended", false);
	err = err ?: add_exits(engine->session, "failed", true);
	err = err ?: session_start(engine->session);
	if (err)
		return 125;
	session_run(engine->session);
	return printer_finish(engine->printer) ?: session_finish(engine->session);
}
