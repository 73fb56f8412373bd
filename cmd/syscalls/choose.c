/* Which engine does the work. */
#include "cmd/syscalls/engine.h"
#include "cmd/syscalls/print/destination.h"
#include "cmd/syscalls/ptrace/attach.h"
#include "core/base/log.h"
#include "core/event/reader.h"
#include "core/os/privilege.h"

/* The first option given that needs the task stopped, or a tracer that is a ptracer. */
static const char *needs_ptrace(const struct sys_settings *settings)
{
	if (settings->injections.count)
		return "-e inject (or fault)";
	if (settings->seccomp)
		return "--seccomp-bpf";
	if (settings->detach_on_exec)
		return "-b/--detach-on";
	if (settings->daemon)
		return "-D/--daemonize";
	if (settings->interruptible)
		return "-I/--interruptible";
	if (settings->kill_on_exit)
		return "--kill-on-exit";
	if (settings->format.namespaces)
		return "-e namespace";
	if (settings->format.fd_details & (FDINFO_EVENTFD | FDINFO_SIGNALFD))
		return "--decode-fds=eventfd (or signalfd)";
	return NULL;
}

static const char *needs_bpf(const struct sys_settings *settings)
{
	if (settings->common.target.cgroup)
		return "--cgroup";
	if (settings->overflow == SYS_OVERFLOW_DROP)
		return "--on-overflow=drop";
	if (settings->common.buffer_size)
		return "--buffer-size";
	return NULL;
}

/* Only a program that waits for its lines has its own output come out in its place among them. */
static bool prefers_ptrace(const struct sys_settings *settings)
{
	const struct target_options *target = &settings->common.target;

	return target->program && !target->pids.count && sys_shows_events(settings) &&
	       !settings->filter.min && !settings->last && destination_is_shared(settings) &&
	       !attach_lacks_launch();
}

int sys_engine_open(struct engine **engine, const struct sys_settings *settings)
{
	const char *for_ptrace = needs_ptrace(settings), *for_bpf = needs_bpf(settings);
	bool bpf = settings->engine == SYS_ENGINE_BPF;

	if (for_ptrace && bpf)
		return log_usage("%s needs the task stopped, which --engine=bpf never does. "
				 "Leave out one of them.",
				 for_ptrace);
	if (for_bpf && settings->engine == SYS_ENGINE_PTRACE)
		return log_usage("%s needs the BPF engine. Leave it out, or --engine=ptrace.",
				 for_bpf);
	if (for_bpf && for_ptrace)
		return log_usage("%s needs the BPF engine and %s the ptrace engine. "
				 "Leave out one of them.",
				 for_bpf, for_ptrace);
	if (settings->engine == SYS_ENGINE_AUTO)
		bpf = for_bpf || (!for_ptrace && !prefers_ptrace(settings) && !sys_bpf_lacks());
	if (bpf) {
		int err = sys_bpf_open(engine, settings,
				       settings->engine == SYS_ENGINE_AUTO && !for_bpf);

		if (!err)
			log_debug("using the BPF engine");
		if (err != SYS_BPF_REFUSED)
			return err;
		(*engine)->free(*engine);
		reader_lift_descriptor_limit(false);
	}
	log_debug("using the ptrace engine");
	/* With them it could attach to another ktrace, and inject into that. */
	privilege_drop();
	return sys_ptrace_open(engine, settings);
}
