/* u:LIB:PROBE, where PROBE is a name or PROVIDER:NAME. */
#include "symbols/elf/usdt.h"
#include "cmd/stacks/probe/user/user.h"
#include "core/base/log.h"

static bool probe_matches(const struct pattern *pattern, const struct usdt_probe *probe)
{
	_cleanup_(freep) char *full = xasprintf("%s:%s", probe->provider, probe->name);

	return pattern_matches(pattern, strchr(pattern->name, ':') ? full : probe->name);
}

static int compare_probes(const void *left, const void *right)
{
	const struct usdt_probe *a = left, *b = right;

	return COMPARE(a->addr, b->addr);
}

static size_t add_markers(struct probes *probes, struct object *object)
{
	const struct pattern *pattern = probes->request.pattern;
	_cleanup_(vec_deinitp) usdt_probes all = {};
	size_t before = probes->sites.count;
	uint64_t last = 0;

	usdt_list(object->file, &all);
	vec_sort(&all, compare_probes);
	vec_for_each(probe, &all)
		if (probe_matches(pattern, probe) && user_probe_is_marker(object, probe->addr) &&
		    TAKE(last, probe->addr) != probe->addr)
			user_probes_add(probes, object,
					xasprintf("u:%s:%s:%s", pattern->scope, probe->provider,
						  probe->name),
					probe->addr, probe->semaphore);
	return probes->sites.count - before;
}

void usdt_offer(struct object *object, strvec *names)
{
	_cleanup_(vec_deinitp) usdt_probes all = {};

	usdt_list(object->file, &all);
	vec_for_each(probe, &all)
		vec_push(names, xstrdup(probe->name));
}

static int explain_no_match(const struct pattern *pattern, const objectvec *objects)
{
	_cleanup_(near_deinit) struct near near = { .word = pattern->name };
	_cleanup_(strvec_deinit) strvec names = {};
	const char *path = objects->items[0]->path;

	vec_for_each(object, objects)
		usdt_offer(*object, &names);
	if (!names.count)
		return log_error(
			-ENOENT,
			"%s was built without USDT probes. Trace a function, as %s:FUNCTION.", path,
			pattern->scope);
	vec_for_each(name, &names)
		near_offer(&near, *name);
	if (near.count)
		return log_error(-ENOENT, "no probe in %s matches '%s'.%s", path, pattern->name,
				 near_hint(&near));
	return log_error(-ENOENT,
			 "no probe in %s matches '%s'. --list 'u:%s:*' shows those that it has.",
			 path, pattern->name, pattern->scope);
}

int usdt_resolve(struct probes *probes)
{
	const struct pattern *pattern = probes->request.pattern;
	struct user_probes *state = probes->state;
	const objectvec *objects = &state->libraries.objects;

	state->add_sites = add_markers;
	vec_for_each(object, objects)
		add_markers(probes, *object);
	if (probes->sites.count)
		return 0;

	if (!pattern_is_literal(pattern) || !user_probes_add_functions(probes))
		return explain_no_match(pattern, objects);
	if (!probes->sites.count)
		return -EOPNOTSUPP;
	log_note("%s has no USDT probe '%s': tracing the function of that name",
		 objects->items[0]->path, pattern->name);
	return 0;
}
