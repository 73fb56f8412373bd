/* Placing uprobes: in which processes, and by which of the kernel's interfaces. */
#include "cmd/stacks/probe/user/user.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "symbols/elf/dynamic.h"
#include "symbols/process.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define RAISER "on_file_start"
#define WATCHER "on_thread_exit"
#define EVERYWHERE (-1)
#define ENOTSUPP 524 /* the kernel's own, which it lets out */
/* So many sites or fewer get a perf event each, and need no tracefs. */
#define SEPARATE_EVENTS_MAX 3

/* For finding out what the kernel can do: it refuses this path, but only late. */
static const char no_program[] = "/";

/* Linux 6.6 has these, but the headers and libbpf that we build with need not. */
#define ATTACH_UPROBE_MULTI 48
#define MULTI_RETURN 1
/* In the `config` of a perf event. */
#define PMU_RETURN 1

struct multi_attr {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, multi_flags, pid, padding;
};

/* The sites of one file on their way into one process, or else the scope or all. */
struct placement {
	struct probes *probes;
	int program;
	bool as_link;
	pid_t pid;
	size_t placed;
};

static int create_link(struct multi_attr attr)
{
	int fd;

	attr.attach_type = ATTACH_UPROBE_MULTI;
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return fd < 0 ? -errno : fd;
}

/*
 * "/" is no file to probe, but only a kernel with the feature gets far enough to see that. Its
 * first versions took a pid to mean one thread; the fix for that also began to reject pid -1.
 */
static bool has_uprobe_multi(void)
{
	_cleanup_(closep) int program = feature_empty_kprobe(ATTACH_UPROBE_MULTI);
	const uint64_t offset = 0;
	struct multi_attr attr = { .program = program,
				   .path = (uintptr_t)no_program,
				   .offsets = (uintptr_t)&offset,
				   .count = 1 };

	if (program < 0 || create_link(attr) != -EBADF)
		return false;
	attr.pid = -1;
	return create_link(attr) == -EINVAL;
}

const char *probes_lack_user_functions(void)
{
	struct perf_event_attr attr = { .uprobe_path = (uintptr_t)no_program, .disabled = true };
	const char *lack = feature_lacks_uprobes();
	_cleanup_(closep) int event = -1;

	if (lack || has_uprobe_multi())
		return lack;
	/* The kernel checks the user before the file. */
	event = perf_open_pmu("uprobe", &attr, 0, -1);
	if (event == -EACCES || event == -EPERM)
		return "this kernel lets only CAP_SYS_ADMIN probe user functions. Run as root.";
	return NULL;
}

/*
 * The kernel finds a process that a probe is bound to through its main thread, and loses it when
 * that thread exits ahead of the rest.
 */
static bool can_bind(const struct libraries *libraries, pid_t pid)
{
	pid_t thread = process_live_thread(pid);
	struct object *program = libraries_program_of(libraries, thread);

	if (thread != pid)
		return !thread;
	if (!program || dynamic_imports(program->file, "pthread_exit") ||
	    dynamic_imports(program->file, "thrd_exit"))
		return false;
	/* A static program's imports say nothing. */
	return elf_file_segment(program->file, PT_INTERP);
}

static bool can_bind_all(const struct probes *probes)
{
	const struct user_probes *state = probes->state;

	/* A child's first calls would come before we could hear of it. */
	if (!probes->target->processes.count || probes->target->follows)
		return false;
	vec_for_each(process, &probes->target->processes)
		if (!can_bind(&state->libraries, process->pid))
			return false;
	return true;
}

int user_probes_configure(struct probes *probes, struct bpf_object *obj)
{
	struct user_probes *state = probes->state;
	struct bpf_program *program = probes_use_program(obj, state->program);
	const char *lack = probes_lack_user_functions();
	int unfit = user_scope_check(probes->target, probes->sites.count);
	struct bpf_program *raiser = NULL;

	if (lack)
		return log_error(-EOPNOTSUPP, "%s", lack);
	if (!unfit && user_events_open(&state->events))
		state->scope = user_scope_new(obj, probes->target, state->events.sweeper.pid);
	else
		state->binds = can_bind_all(probes);
	if (state->binds)
		probes_use_program(obj, WATCHER);
	else if (unfit == -E2BIG)
		log_note(
			"the scope is so large that the probes go into every process with that file.");
	if (probes->request.pattern && probes->request.pattern->kind == PATTERN_USDT)
		raiser = probes_use_program(obj, RAISER);
	state->multi = !state->scope && has_uprobe_multi();
	if (state->multi)
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
	if (state->multi && raiser)
		bpf_program__set_expected_attach_type(raiser, ATTACH_UPROBE_MULTI);
	return 0;
}

static int place_as_link(const struct placement *to, const struct probe_site *const *sites,
			 size_t count)
{
	_cleanup_(freep) uint64_t *offsets = xcalloc(3 * count, sizeof(*offsets));

	for (size_t i = 0; i < count; i++) {
		offsets[i] = sites[i]->addr;
		offsets[count + i] = sites[i]->semaphore;
		offsets[2 * count + i] = sites[i]->cookie;
	}
	return probes_hold(to->probes,
			   create_link((struct multi_attr){
				   .program = to->program,
				   .path = (uintptr_t)sites[0]->path,
				   .offsets = (uintptr_t)offsets,
				   .semaphores = (uintptr_t)(offsets + count),
				   .cookies = (uintptr_t)(offsets + 2 * count),
				   .multi_flags = sites[0]->at_return ? MULTI_RETURN : 0,
				   .count = count,
				   .pid = to->pid == EVERYWHERE ? 0 : to->pid,
			   }));
}

static int place_as_event(const struct placement *to, const struct probe_site *site)
{
	/* The upper half of `config` is the semaphore. */
	struct perf_event_attr attr = { .config = site->semaphore << 32 |
						  (site->at_return ? PMU_RETURN : 0),
					.uprobe_path = (uintptr_t)site->path,
					.probe_offset = site->addr,
					.disabled = true };
	int event = perf_open_pmu("uprobe", &attr, to->pid, to->pid == EVERYWHERE ? 0 : -1);

	return probes_attach_event(to->probes, event, to->program, site->cookie);
}

static int place_in_tracefs(const struct placement *to, const struct probe_site *const *sites,
			    size_t count)
{
	struct user_probes *state = to->probes->state;
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .disabled = true };
	int id = user_events_open(&state->events) ?
			 user_events_define(&state->events, sites, count) :
			 -ENOMEDIUM;

	if (id < 0)
		return id;
	if (state->scope)
		return user_scope_add(state->scope, id, to->program, sites[0]->cookie);
	attr.config = id;
	return probes_attach_event(to->probes,
				   perf_open(&attr, to->pid, to->pid == EVERYWHERE ? 0 : -1),
				   to->program, sites[0]->cookie);
}

static int place_together(const struct placement *to, const struct probe_site *const *sites,
			  size_t count)
{
	const struct user_probes *state = to->probes->state;

	if (to->as_link)
		return place_as_link(to, sites, count);
	if (state->scope || count > SEPARATE_EVENTS_MAX)
		return place_in_tracefs(to, sites, count);
	return count == 1 ? place_as_event(to, sites[0]) : -ENOMEDIUM;
}

/* One instruction that the kernel cannot probe fails its group, so halve until it is alone. */
static int place(struct placement *to, const struct probe_site *const *sites, size_t count)
{
	int err = place_together(to, sites, count);

	if (!err)
		to->placed += count;
	if (err != -ENOTSUPP && err != -EOPNOTSUPP && err != -ENOEXEC && err != -EINVAL &&
	    err != -ENOMEDIUM)
		return err;
	if (count > 1) {
		err = place(to, sites, count / 2);
		return err ?: place(to, sites + count / 2, count - count / 2);
	}
	log_debug("the kernel refused %s, at offset 0x%" PRIx64 ": error %d", sites[0]->name,
		  sites[0]->addr, -err);
	return 0;
}

int user_probes_place_idle(struct probes *probes, const sitevec *sites, pid_t pid)
{
	_cleanup_(closep) int program = feature_empty_kprobe(ATTACH_UPROBE_MULTI);
	struct placement to = { probes, program, true, pid };

	return program < 0 ? program : place(&to, sites->items, sites->count);
}

/* The watch for main threads that leave begins first, so that none slips between. */
static bool begin_binding(struct probes *probes, const struct bpf_object *obj)
{
	const struct user_probes *state = probes->state;

	if (!state->binds || tracepoint_attach(obj, bpf_object__find_program_by_name(obj, WATCHER),
					       "sched_process_exit", &probes->fds))
		return false;
	vec_for_each(process, &probes->target->processes) {
		pid_t thread = process_live_thread(process->pid);

		if (thread && thread != process->pid)
			return false;
	}
	return true;
}

/*
 * The kernel examines an instruction when it first finds it mapped, and tells no one if that is
 * later than now. So map it here; but not 32-bit code, which it would then decode as ours.
 */
static int place_mapped(struct placement *to, const struct object *object,
			const struct probe_site *const *sites, size_t count)
{
	void *mapped = MAP_FAILED;
	int err;

	if (!elf_file_is_compat(object->file))
		mapped =
			mmap(NULL, object->file->size, PROT_READ, MAP_PRIVATE, object->file->fd, 0);
	to->pid = EVERYWHERE;
	err = place(to, sites, count);
	if (mapped != MAP_FAILED)
		munmap(mapped, object->file->size);
	return err;
}

static int place_in_each(struct placement *to, const struct probe_site *const *sites, size_t count)
{
	size_t fewest = count;

	vec_for_each(process, &to->probes->target->processes) {
		int err;

		to->pid = process->pid;
		to->placed = 0;
		err = place(to, sites, count);
		if (err && err != -ESRCH)
			return err;
		if (!err)
			fewest = MIN(fewest, to->placed);
	}
	to->placed = fewest;
	return 0;
}

static int place_in_scope(struct placement *to, const struct object *object,
			  const struct probe_site *const *sites, size_t count)
{
	const struct user_probes *state = to->probes->state;

	return state->orphans ? place_in_each(to, sites, count) :
				place_mapped(to, object, sites, count);
}

static int place_raiser(struct probes *probes, const struct object *object, const sitevec *sites)
{
	struct user_probes *state = probes->state;
	struct probe_site start = { .name = sites->items[0]->name, .path = sites->items[0]->path };
	struct placement to = { probes, .as_link = state->multi };
	bool needed = false;
	int err;

	vec_for_each(site, sites)
		needed |= semaphore_is_misplaced(object, *site);
	if (!needed)
		return 0;
	err = state->semaphores ? 0 : semaphores_start(&state->semaphores, state->obj);
	start.cookie = err ? 0 : semaphores_add_file(state->semaphores, object, sites, &start.addr);
	if (!start.cookie)
		return err;
	to.program = probes_program_fd(state->obj, RAISER);
	return place_in_scope(&to, object, &(const struct probe_site *){ &start }, 1);
}

/* The sites of a group are neighbours. */
static int place_groups(struct probes *probes, const struct object *object, const sitevec *sites)
{
	const struct user_probes *state = probes->state;
	int err = 0;

	for (size_t first = 0, end = 0; !err && first < sites->count; first = end) {
		struct placement to = { probes, probes_program_fd(state->obj, state->program),
					state->multi };

		while (end < sites->count &&
		       sites->items[end]->cookie == sites->items[first]->cookie)
			end++;
		err = place_in_scope(&to, object, sites->items + first, end - first);
		probes->attached += err ? 0 : to.placed;
	}
	return err;
}

int user_probes_place_file(struct probes *probes, const struct object *object)
{
	_cleanup_(freep) char *path = user_probes_path(object);
	_cleanup_(vec_deinitp) sitevec sites = {};
	int err;

	vec_for_each(site, &probes->sites)
		if (site->object && !strcmp(site->path, path))
			vec_push(&sites, site);
	if (!sites.count)
		return 0;
	err = user_probes_guard_nops(probes, object, &sites);
	if (err)
		return err;
	err = place_groups(probes, object, &sites) ?: place_raiser(probes, object, &sites);
	if (err)
		return log_error(err, "cannot probe %s: %s.%s", object->path, strerror(-err),
				 err == -EACCES || err == -EPERM ? " Run as root." : "");
	return 0;
}

int user_probes_attach(struct probes *probes, struct bpf_object *obj)
{
	struct user_probes *state = probes->state;
	int err = 0;

	state->obj = obj;
	if (begin_binding(probes, obj))
		state->orphans = bpf_object__find_map_by_name(obj, "probe_orphans");
	vec_for_each(object, &state->libraries.objects)
		err = err ?: user_probes_place_file(probes, *object);
	if (err)
		return err;
	if (!probes->attached)
		return log_error(
			-EOPNOTSUPP,
			"the kernel cannot probe the first instruction of %s. Trace a function that calls it.",
			probes->sites.items[0].name);
	err = state->scope ? user_scope_start(state->scope, obj) : 0;
	if (err)
		return log_error(err,
				 "cannot follow the scope's processes: %s. See 'ktrace doctor'.",
				 strerror(-err));
	/* Now, since closing a file waits for its server, which may hang later. */
	vec_for_each(site, &probes->sites)
		site->object = NULL;
	user_copies_begin(probes);
	libraries_deinit(&state->libraries);
	return 0;
}

void user_probes_deinit(struct probes *probes)
{
	struct user_probes *state = probes->state;
	uint32_t pid;

	while (state->orphans &&
	       !bpf_map_lookup_and_delete_elem(bpf_map__fd(state->orphans), NULL, &pid))
		log_note(
			"the main thread of process %u left ahead of the others, or one of them called exec, so later calls may be missing. A new run will count them.",
			pid);
	user_copies_free(state->copies);
	semaphores_free(state->semaphores);
	user_scope_free(state->scope);
	user_events_close(&state->events);
	libraries_deinit(&state->libraries);
	free(state);
}
