/*
 * Probes on tracepoints. They attach raw, by name, so tracefs is needed only to know their
 * categories. Those of system calls are all one raw tracepoint, filtered by the call's number.
 */
#include "bpf/stacks/probe.h"
#include "cmd/stacks/probe/probe.h"
#include "core/base/log.h"
#include "core/base/near.h"
#include "core/base/text.h"
#include "core/event/features.h"
#include "core/event/tracefs.h"

#include "cmd/syscalls/decode/table.h"
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#define SYSCALLS "syscalls"
#define BTF_PREFIX "btf_trace_"
#define UNKNOWN_CATEGORY "*"

static const char *const phases[PROBE_PHASES] = { "sys_enter", "sys_exit" };

/* A site's name is "t:CATEGORY:EVENT". A system call's `addr` is 1 + its index in the filter. */
static const char *event_of(const struct probe_site *site)
{
	return strrchr(site->name, ':') + 1;
}

/* The tracepoints are named after the kernel's functions, not after the calls. */
static const char *function_of_call(const char *call)
{
	static const char *const renamed[][2] = {
		{ "stat", "newstat" },	 { "fstat", "newfstat" },      { "lstat", "newlstat" },
		{ "uname", "newuname" }, { "sendfile", "sendfile64" }, { "umount2", "umount" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
		if (!strcmp(call, renamed[i][0]))
			return renamed[i][1];
	return call;
}

static void list_syscalls(probe_sites *all)
{
	for (unsigned int i = 0; i < PROBE_PHASES * PROBE_SYSCALLS; i++) {
		const struct sys_call *call = sys_call_by_number(ABI_NATIVE, i % PROBE_SYSCALLS);

		if (call)
			vec_push(all, { .name = xasprintf("t:" SYSCALLS ":%s_%s",
							  phases[i / PROBE_SYSCALLS],
							  function_of_call(call->name)),
					.addr = i + 1 });
	}
}

static void list_from_types(probe_sites *all)
{
	struct btf *types = feature_kernel_types();

	for (uint32_t id = 1; types && id < btf__type_cnt(types); id++) {
		const struct btf_type *type = btf__type_by_id(types, id);
		const char *name =
			btf_is_typedef(type) ? btf__name_by_offset(types, type->name_off) : "";

		if (starts_with(name, BTF_PREFIX))
			vec_push(all, { .name = xasprintf("t:" UNKNOWN_CATEGORY ":%s",
							  name + strlen(BTF_PREFIX)) });
	}
	btf__free(types);
}

static void list_all(probe_sites *all)
{
	_cleanup_(strvec_deinit) strvec events = {};

	list_syscalls(all);
	if (!tracefs_list("available_events", &events))
		list_from_types(all);
	vec_for_each(event, &events)
		if (!starts_with(*event, SYSCALLS ":"))
			vec_push(all, { .name = xasprintf("t:%s", *event) });
}

static bool lacks_category(const struct probe_site *site)
{
	return site->name[2] == *UNKNOWN_CATEGORY;
}

/* Would the pattern take in every event of its category? */
static bool wants_whole_category(const struct pattern *pattern)
{
	return *pattern->scope && strcmp(pattern->scope, "*") && pattern_matches(pattern, "");
}

static bool names_site(const struct pattern *pattern, const struct probe_site *site)
{
	const char *event = event_of(site);
	_cleanup_(freep) char *category = NULL;

	if (!pattern_matches(pattern, event))
		return false;
	if (!lacks_category(site))
		category = xstrndup(site->name + 2, event - site->name - 3);
	else if (!strcmp(pattern->scope, SYSCALLS))
		return false;
	else if (wants_whole_category(pattern))
		category = xstrndup(event, strnlen(event, strlen(pattern->scope)));
	return !category || !*pattern->scope || wildcard_matches(pattern->scope, category);
}

static int refuse_pattern(const struct pattern *pattern, const probe_sites *all)
{
	_cleanup_(near_deinit) struct near near = { .word = pattern->text };

	vec_for_each(site, all) {
		_cleanup_(freep) char *name = xasprintf("t:%s:%s", pattern->scope, event_of(site));

		if (!strcmp(event_of(site), pattern->name))
			return log_error(-ENOENT,
					 "the tracepoint %s is in another category. Write %s.",
					 pattern->name, site->name);
		near_offer(&near, lacks_category(site) ? name : site->name);
	}
	return log_error(-ENOENT, "no tracepoint matches '%s'.%s", pattern->text,
			 near.count ? near_hint(&near) :
				      " To see them all: ktrace stacks --list 't:*:*'");
}

static int tracepoint_resolve(struct probes *probes)
{
	const struct pattern *pattern = probes->request.pattern;
	_cleanup_(probe_sites_deinit) probe_sites all = {};
	bool by_prefix = false;

	list_all(&all);
	vec_for_each(site, &all) {
		if (!names_site(pattern, site))
			continue;
		by_prefix |= lacks_category(site) && wants_whole_category(pattern);
		vec_push(&probes->sites, { .name = xstrdup(site->name), .addr = site->addr });
	}
	if (by_prefix)
		log_note(
			"categories are unknown without tracefs, so these are the tracepoints whose names begin with '%s'",
			pattern->scope);
	return probes->sites.count ? 0 : refuse_pattern(pattern, &all);
}

bool probe_tracepoint_may_be_category(const char *name)
{
	_cleanup_(freep) char *path = xasprintf("events/%s", name);
	_cleanup_(closep) int tracefs = tracefs_open();

	return !strchr(name, '/') && (tracefs < 0 || !strcmp(name, SYSCALLS) ||
				      !faccessat(tracefs, path, F_OK, AT_EACCESS));
}

bool probe_tracepoint_has_match(const struct probe_request *request)
{
	_cleanup_(probe_sites_deinit) probe_sites all = {};

	list_all(&all);
	vec_for_each(site, &all)
		if (names_site(request->pattern, site))
			return true;
	return false;
}

static const char *program_of(const struct probe_site *site)
{
	if (!site->addr)
		return "on_tracepoint";
	return site->addr <= PROBE_SYSCALLS ? "on_sys_enter" : "on_sys_exit";
}

static int tracepoint_configure(struct probes *probes, struct bpf_object *obj)
{
	struct probe_filter filter = {};

	vec_for_each(site, &probes->sites) {
		probes_use_program(obj, program_of(site));
		if (site->addr)
			filter.wanted[(site->addr - 1) / PROBE_SYSCALLS]
				     [(site->addr - 1) % PROBE_SYSCALLS] = true;
	}
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.probe"), &filter,
				       sizeof(filter)))
		return log_errno("cannot select the system calls");
	return 0;
}

static int tracepoint_attach_all(struct probes *probes, struct bpf_object *obj)
{
	bool hooked[PROBE_PHASES] = {};
	int err = 0;

	vec_for_each(site, &probes->sites) {
		size_t phase = site->addr > PROBE_SYSCALLS;
		struct bpf_program *program =
			bpf_object__find_program_by_name(obj, program_of(site));

		err = 0;
		if (!site->addr || !hooked[phase])
			err = tracepoint_attach(obj, program,
						site->addr ? phases[phase] : event_of(site),
						&probes->fds);
		if (err)
			log_debug("cannot probe %s: %s", site->name, strerror(-err));
		hooked[phase] |= site->addr && !err;
		probes->attached += !err;
	}
	if (probes->attached)
		return 0;
	return log_error(
		err,
		"the kernel does not let BPF attach to '%s' (%s). Probe the function that it is in.",
		probes->request.pattern->text, strerror(-err));
}

/* First the category, then the event. */
static void tracepoint_complete(const struct probe_request *request, const char *prefix,
				strvec *words)
{
	_cleanup_(probe_sites_deinit) probe_sites all = {};
	const char *colon = strchr(prefix + 2, ':');

	list_all(&all);
	vec_for_each(site, &all) {
		const char *event = event_of(site);
		/* Where the category is unknown any will do, and most events begin with theirs. */
		const char *category = !lacks_category(site) ? site->name + 2 : event;
		int size = strcspn(category, lacks_category(site) ? "_" : ":");

		if (colon)
			vec_push(words, xasprintf("t:%.*s:%s", size, category, event));
		else if (!words->count ||
			 strncmp(words->items[words->count - 1] + 2, category, size) ||
			 words->items[words->count - 1][size + 2] != ':')
			vec_push(words, xasprintf("t:%.*s:", size, category));
	}
}

const struct probe_ops probe_tracepoint_ops = {
	.resolve = tracepoint_resolve,
	.configure = tracepoint_configure,
	.attach = tracepoint_attach_all,
	.complete = tracepoint_complete,
};
