/* Probes on kernel functions: kprobe.multi, else a kprobe each, else an fentry program each. */
#include "bpf/stacks/probe.h"
#include "cmd/stacks/probe/probe.h"
#include "core/base/log.h"
#include "core/base/near.h"
#include "core/base/text.h"
#include "core/event/features.h"
#include "core/event/tracefs.h"
#include "symbols/kernel/kallsyms.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

static int open_kprobe(const char *name, uint64_t addr)
{
	struct perf_event_attr attr = { .kprobe_func = (uintptr_t)name,
					.kprobe_addr = addr,
					.disabled = true };

	return perf_open_pmu("kprobe", &attr, -1, 0);
}

/*
 * Reading the symbol table costs more than all the rest of start-up. The kernel takes a name
 * only if it is unique and can be probed, so a plain name needs no table.
 */
static bool resolve_by_name(struct probes *probes)
{
	struct probe_request *request = &probes->request;

	if (request->list_only || !pattern_is_literal(request->pattern) ||
	    (request->method != METHOD_BEST && request->method != METHOD_KPROBE) ||
	    probes_hold(probes, open_kprobe(request->pattern->name, 0)))
		return false;
	request->method = METHOD_KPROBE;
	vec_push(&probes->sites, { .name = xstrdup(request->pattern->name) });
	return true;
}

static int choose_method(struct probes *probes)
{
	static const char *(*const lacks[])(void) = {
		[METHOD_MULTI] = feature_lacks_kprobe_multi,
		[METHOD_KPROBE] = feature_lacks_kprobes,
		[METHOD_FENTRY] = feature_lacks_fentry,
	};
	enum probe_method *method = &probes->request.method;
	const char *lack;

	if (*method != METHOD_BEST) {
		lack = lacks[*method]();
		return lack ? log_error(-EOPNOTSUPP, "%s", lack) : 0;
	}
	for (*method = METHOD_MULTI; *method <= METHOD_FENTRY; ++*method)
		if (!lacks[*method]())
			return 0;
	return log_error(-EOPNOTSUPP, "%s", feature_lacks_function_probes());
}

/* Padding and the parts that a compiler moves out of line are never called. */
static bool is_function(const char *name)
{
	return !starts_with(name, "__pfx_") && !starts_with(name, "__cfi_") &&
	       !strstr(name, ".cold");
}

/* A function also goes by its name in the source, without a suffix such as ".isra.0". */
static bool names_function(const struct pattern *pattern, const char *name)
{
	const char *dot = strchr(name, '.');
	_cleanup_(freep) char *plain = NULL;

	if (pattern_matches(pattern, name))
		return true;
	/* A ".part" is the rest of a function that has been entered already. */
	if (!dot || strstr(dot, ".part"))
		return false;
	plain = xstrndup(name, dot - name);
	return pattern_matches(pattern, plain);
}

static int refuse_pattern(const struct pattern *pattern, const ksymvec *symbols, bool exists)
{
	_cleanup_(near_deinit) struct near near = { .word = pattern->name };

	if (exists)
		return log_error(
			-ENOENT,
			"the kernel has '%s' but does not let it be probed. Probe a function that calls it, or one that it calls.",
			pattern->name);
	if (!pattern_is_literal(pattern))
		return log_error(
			-ENOENT, "no kernel function matches '%s'. %s", pattern->name,
			!pattern->is_regex && strpbrk(pattern->name, "^$[|(+?") ?
				"For a regular expression, add -r." :
				"Load its module, or write LIBRARY:FUNCTION for user code.");
	vec_for_each(symbol, symbols)
		if (ksym_is_code(symbol))
			near_offer(&near, symbol->name);
	return log_error(
		-ENOENT,
		"the kernel has no function '%s': it is misspelt, inlined into its callers, or in a module that is not loaded.%s For user code, write LIBRARY:FUNCTION, as in c:malloc.",
		pattern->name, near.count ? near_hint(&near) : " Probe a caller.");
}

static int resolve_by_table(struct probes *probes)
{
	const struct pattern *pattern = probes->request.pattern;
	_cleanup_(kallsyms_freep) struct kallsyms *table = NULL;
	_cleanup_(strvec_deinit) strvec traceable = {};
	uint64_t last = 0;
	bool exists = false;
	int err = kallsyms_load(&table);

	if (err)
		return err;
	vec_for_each(symbol, kallsyms_all(table)) {
		/* Aliases share an address, and a call must count once. */
		if (!ksym_is_code(symbol) || symbol->addr == last ||
		    !names_function(pattern, symbol->name) || !is_function(symbol->name))
			continue;
		if (!TAKE(exists, true))
			tracefs_list("available_filter_functions", &traceable);
		/* That list has only the first name of each address. */
		if (traceable.count &&
		    !strvec_has(&traceable, (kallsyms_at(table, symbol->addr) ?: symbol)->name))
			continue;
		last = symbol->addr;
		vec_push(&probes->sites, { .name = xstrdup(symbol->name), .addr = symbol->addr });
	}
	return probes->sites.count ? 0 : refuse_pattern(pattern, kallsyms_all(table), exists);
}

static int kernel_resolve(struct probes *probes)
{
	if (resolve_by_name(probes))
		return 0;
	return resolve_by_table(probes) ?: probes->request.list_only ? 0 : choose_method(probes);
}

static char *fentry_program(size_t index)
{
	return xasprintf("on_fentry_%02zo", index);
}

static int configure_fentry(struct probes *probes, struct bpf_object *obj)
{
	bool usable = false;

	if (probes->sites.count > PROBE_FENTRY_MAX)
		return log_usage(
			"'%s' matches %zu functions, and the limit with fentry is %d. Narrow it; --list shows what it matches.",
			probes->request.pattern->text, probes->sites.count, PROBE_FENTRY_MAX);
	for (size_t i = 0; i < probes->sites.count; i++) {
		_cleanup_(freep) char *name = fentry_program(i);
		struct bpf_program *program = probes_use_program(obj, name);
		const struct probe_site *site = &probes->sites.items[i];

		/* fentry goes by name, so it reaches only the first function of that name. */
		if ((i && !strcmp(site->name, site[-1].name)) ||
		    bpf_program__set_attach_target(program, 0, site->name))
			bpf_program__set_autoload(program, false);
		else
			usable = true;
	}
	if (!usable)
		return log_error(
			-ENOENT,
			"fentry cannot probe '%s', which the kernel's BTF does not describe. Probe a function that calls it.",
			probes->request.pattern->text);
	return 0;
}

static int kernel_configure(struct probes *probes, struct bpf_object *obj)
{

	if (probes->request.method == METHOD_FENTRY)
		return configure_fentry(probes, obj);
	probes_use_program(obj, probes->request.method == METHOD_MULTI ? "on_kprobe_multi" :
									 "on_kprobe");
	return 0;
}

/* One address that cannot be probed fails the whole call, so halve until it stands alone. */
static int attach_multi(struct probes *probes, int program, const struct probe_site *sites,
			size_t count)
{
	_cleanup_(freep) unsigned long *addrs = xcalloc(count, sizeof(*addrs));
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = { .cnt = count, .addrs = addrs });
	int err;

	for (size_t i = 0; i < count; i++)
		addrs[i] = sites[i].addr;
	err = probes_hold(probes, bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options));
	if (!err) {
		probes->attached += count;
	} else if (count == 1) {
		log_debug("cannot probe %s: %s", sites->name, strerror(-err));
	} else {
		attach_multi(probes, program, sites, count / 2);
		attach_multi(probes, program, sites + count / 2, count - count / 2);
	}
	return err;
}

static int attach_one(struct probes *probes, struct bpf_object *obj, size_t index)
{
	const struct probe_site *site = &probes->sites.items[index];

	if (probes->request.method == METHOD_FENTRY) {
		_cleanup_(freep) char *name = fentry_program(index);
		int program = probes_program_fd(obj, name);

		return program < 0 ? -ENOENT :
				     probes_hold(probes, bpf_raw_tracepoint_open(NULL, program));
	}
	/* A kprobe that was found by its name is open already, and is all that is held so far. */
	return probes_attach_event(probes,
				   site->addr ? open_kprobe(NULL, site->addr) :
						probes->fds.items[--probes->fds.count],
				   probes_program_fd(obj, "on_kprobe"), 0);
}

static int kernel_attach(struct probes *probes, struct bpf_object *obj)
{
	int err = 0;

	if (probes->request.method == METHOD_MULTI)
		err = attach_multi(probes, probes_program_fd(obj, "on_kprobe_multi"),
				   probes->sites.items, probes->sites.count);
	for (size_t i = 0; probes->request.method != METHOD_MULTI && i < probes->sites.count; i++) {
		err = attach_one(probes, obj, i);
		if (err)
			log_debug("cannot probe %s: %s", probes->sites.items[i].name,
				  strerror(-err));
		probes->attached += !err;
	}
	if (probes->attached)
		return 0;
	if (err == -EACCES || err == -EPERM)
		return log_error(
			err,
			"this user may not probe kernel functions. Run as root; 'ktrace doctor' says more.");
	return log_error(
		err,
		"the kernel does not let '%s' be probed (%s). Probe a function that calls it, or one that it calls.",
		probes->request.pattern->text, strerror(-err));
}

/* Any user may read the names in /proc/kallsyms, though not the addresses that a table needs. */
static void kernel_complete(const struct probe_request *request, const char *prefix, strvec *words)
{
	_cleanup_(fclosep) FILE *file = fopen("/proc/kallsyms", "re");
	const char *lead = strchr(prefix, ':') ? "p::" : "", *begun = prefix + strlen(lead);
	char type, name[512];

	/* With nothing typed, a list of every function would help nobody. */
	while (*begun && file && fscanf(file, "%*s %c %511s%*[^\n]", &type, name) == 2)
		if (ksym_is_code(&(struct ksym){ .type = type }) && is_function(name) &&
		    starts_with(name, begun))
			vec_push(words, xasprintf("%s%s", lead, name));
}

const struct probe_ops probe_kernel_ops = {
	.resolve = kernel_resolve,
	.configure = kernel_configure,
	.attach = kernel_attach,
	.complete = kernel_complete,
};
