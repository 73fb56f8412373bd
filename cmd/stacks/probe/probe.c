#include "cmd/stacks/probe/probe.h"

#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/stream.h"
#include "symbols/process.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/ioctl.h>

static const struct probe_ops *const kinds[] = {
	[PATTERN_KERNEL] = &probe_kernel_ops,
	[PATTERN_TRACEPOINT] = &probe_tracepoint_ops,
	[PATTERN_USER] = &probe_user_ops,
	[PATTERN_USDT] = &probe_user_ops,
};

static int nothing_to_resolve(struct probes *probes)
{
	return 0;
}

static int nothing_to_do(struct probes *probes, struct bpf_object *obj)
{
	return 0;
}

static const struct probe_ops no_probes = { nothing_to_resolve, nothing_to_do, nothing_to_do };

static const struct probe_ops *const modes[] = {
	[MODE_SAMPLE] = &probe_timer_ops,
	[MODE_OFF_CPU] = &no_probes,
	[MODE_WALL] = &probe_timer_ops,
	[MODE_LEAKS] = &probe_allocator_ops,
};

static int compare_sites(const void *left, const void *right)
{
	const struct probe_site *a = left, *b = right;

	return strcmp(a->name, b->name) ?: COMPARE(a->addr, b->addr);
}

int probes_resolve(struct probes *probes, const struct probe_request *request)
{
	int err;

	*probes = (struct probes){ .request = *request };
	probes->ops = request->pattern ? kinds[request->pattern->kind] : modes[request->mode];
	err = probes->ops->resolve(probes);
	if (err || !request->pattern)
		return err;
	if (probes->sites.count > PROBES_MAX && !request->list_only)
		return log_usage(
			"'%s' matches %zu probes, and the limit is %d. Narrow it; --list shows what it matches.",
			request->pattern->text, probes->sites.count, PROBES_MAX);
	vec_sort(&probes->sites, compare_sites);
	return 0;
}

int probes_configure(struct probes *probes, struct bpf_object *obj, const struct target *target)
{
	probes->target = target;
	return probes->ops->configure(probes, obj);
}

int probes_attach(struct probes *probes, struct bpf_object *obj)
{
	int err = probes->ops->attach(probes, obj);

	if (!err && probes->attached < probes->sites.count)
		log_note("the kernel refused %zu of the %zu probes; --debug-bpf names them",
			 probes->sites.count - probes->attached, probes->sites.count);
	return err;
}

void probes_poll(struct probes *probes)
{
	if (probes->ops->poll)
		probes->ops->poll(probes);
}

void probes_notice(struct probes *probes, const struct record *record)
{
	const struct perf_mmap *mapped = record->data;
	struct mapping_info info;

	if (!probes->ops->notice || mapped->header.type != PERF_RECORD_MMAP2)
		return;
	info = process_mapping_of(mapped);
	probes->ops->notice(probes, mapped->pid, &info);
}

const char *probes_tell_losses(struct probes *probes, struct output *out, uint64_t time)
{
	return probes->ops->tell_losses ? probes->ops->tell_losses(probes, out, time) : NULL;
}

void probes_explain_silence(const struct probes *probes)
{
	static const char *const causes[] = {
		[PATTERN_KERNEL] =
			"The function did not run there, or only where it is inlined, or in an interrupt or a kernel thread outside the scope.",
		[PATTERN_TRACEPOINT] =
			"The tracepoint did not fire there, or only in an interrupt or a kernel thread outside the scope.",
		[PATTERN_USER] =
			"The function was not called there, or only where it is inlined, or in another copy of the file; --list --json shows which copies are probed.",
		[PATTERN_USDT] =
			"The marker was not reached there, or only in another copy of the file; --list --json shows which copies are probed.",
	};
	static const char *const silences[] = {
		[MODE_SAMPLE] =
			"no samples were taken. What was traced slept, or ran for too short a time at this rate.",
		[MODE_OFF_CPU] =
			"no waits were seen. What was traced kept running, or the options left them all out.",
		[MODE_WALL] =
			"no time was seen. The scope had no threads, or the options left it all out.",
		[MODE_LEAKS] =
			"no blocks were left of those allocated while tracing, or the options left them all out. Memory that a runtime manages by itself, as Go's does, is not seen.",
	};
	const struct pattern *pattern = probes->request.pattern;

	if (pattern)
		log_note("no events were seen in the scope. %s", causes[pattern->kind]);
	else
		log_note("%s", silences[probes->request.mode]);
}

bool probes_mean_tracepoint(const struct probe_request *request)
{
	const struct pattern *pattern = request->pattern;

	return pattern->kind == PATTERN_USER && !starts_with(pattern->text, "p:") &&
	       probe_tracepoint_may_be_category(pattern->scope) && !probe_user_has_match(request) &&
	       probe_tracepoint_has_match(request);
}

void probe_sites_deinit(probe_sites *sites)
{
	vec_for_each(site, sites) {
		free(site->name);
		free(site->path);
	}
	vec_deinit(sites);
}

void probes_deinit(struct probes *probes)
{
	fds_close(&probes->fds);
	if (probes->state)
		probes->ops->deinit(probes);
	probes->state = NULL;
	probe_sites_deinit(&probes->sites);
}

void probes_complete(const struct probe_request *request, const char *prefix, strvec *words)
{
	enum pattern_kind kind = PATTERN_USER;

	if (starts_with(prefix, "t:"))
		kind = PATTERN_TRACEPOINT;
	else if (!strchr(prefix, ':') || starts_with(prefix, "p::"))
		kind = PATTERN_KERNEL;
	kinds[kind]->complete(request, prefix, words);
}

struct bpf_program *probes_use_program(struct bpf_object *obj, const char *name)
{
	struct bpf_program *program = bpf_object__find_program_by_name(obj, name);

	bpf_program__set_autoload(program, true);
	bpf_program__set_autoattach(program, false);
	return program;
}

int probes_program_fd(const struct bpf_object *obj, const char *name)
{
	return bpf_program__fd(bpf_object__find_program_by_name(obj, name));
}

int probes_hold(struct probes *probes, int fd)
{
	if (fd < 0)
		return fd;
	vec_push(&probes->fds, fd);
	return 0;
}

int probes_set_program(fdvec *held, int event, int program_fd, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	int link;

	if (!cookie)
		return ioctl(event, PERF_EVENT_IOC_SET_BPF, program_fd) ? -errno : 0;
	link = bpf_link_create(program_fd, event, BPF_PERF_EVENT, &options);
	if (link >= 0)
		vec_push(held, link);
	return MIN(link, 0);
}

int probes_attach_event(struct probes *probes, int event, int program_fd, uint64_t cookie)
{
	int err = probes_hold(probes, event);

	err = err ?: probes_set_program(&probes->fds, event, program_fd, cookie);
	if (!err && ioctl(event, PERF_EVENT_IOC_ENABLE, 0))
		err = -errno;
	return err;
}
