#include "core/event/target.h"

#include "core/base/log.h"
#include "core/event/cgroup.h"
#include "core/event/loader.h"
#include "core/event/maps.h"

#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static int explain_pid(pid_t pid, int err)
{
	pid_t process = procfs_process_of(pid);

	if (process != pid)
		return log_error(err, "%d is a thread of process %d. Use -p %d.", pid, process,
				 process);
	if (err == -ESRCH || err == -EINVAL || err == -ENOENT)
		return log_error(err, "there is no process %d. Give a pid as ps shows it here.",
				 pid);
	return log_error(err, "cannot watch process %d: %s.%s", pid, strerror(-err),
			 err == -EMFILE ? " Raise 'ulimit -n', or use --children or --cgroup." :
					  "");
}

/* Returns a negative errno, or whether it is still running and so is watched. */
static int watch_process(struct target *target, pid_t pid)
{
	_cleanup_(closep) int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return -errno;
	if (poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0)
		return false;
	vec_push(&target->processes, { .pid = pid, .pidfd = TAKE_FD(pidfd) });
	target->running++;
	return true;
}

static int add_process(struct target *target, pid_t pid)
{
	int running;

	if (target->rules.ptraced) {
		vec_push(&target->processes, { .pid = pid, .pidfd = -1 });
		return 0;
	}
	running = watch_process(target, pid);
	if (!running)
		return log_error(
			-ESRCH,
			"process %d has already exited and is a zombie. Give the pid of a live one.",
			pid);
	return running < 0 ? explain_pid(pid, running) : 0;
}

int target_init(struct target *target, const struct target_options *options,
		const struct target_rules *rules)
{
	int err;

	*target = (struct target){ .rules = *rules,
				   .adopts = options->children && options->pids.count,
				   .named = options->pids.count,
				   .cgroup_fd = -1 };
	target->follows = rules->follow == FOLLOW_ALL || (rules->follow == FOLLOW_LAUNCHED &&
							  (options->program || options->children));
	if (options->program) {
		err = spawn_hold(&target->spawn, options->program, rules->in_place,
				 rules->before_exec, rules->context);
		err = err ?: add_process(target, target->spawn.pid);
		if (err)
			return err;
	}
	vec_for_each(pid, &options->pids) {
		err = add_process(target, *pid);
		if (err)
			return err;
	}
	if (options->cgroup) {
		target->cgroup_fd = cgroup_open(options->cgroup);
		return MIN(target->cgroup_fd, 0);
	}
	return 0;
}

void target_deinit(struct target *target)
{
	spawn_deinit(&target->spawn);
	vec_for_each(process, &target->processes)
		closep(&process->pidfd);
	vec_deinit(&target->processes);
	vec_deinit(&target->descendants);
	closep(&target->cgroup_fd);
	if (target->pids)
		munmap(target->pids, TARGET_PID_LIMIT / 8);
}

static int share_maps(const struct target *target, struct bpf_object *obj)
{
	static const char *const names[] = { "target_pids", "target_cgroup", ".data.target" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (bpf_map__reuse_fd(bpf_object__find_map_by_name(obj, names[i]),
				      bpf_object__find_map_fd_by_name(target->owner, names[i])))
			return -errno;
	return 0;
}

int target_configure(struct target *target, struct bpf_object *obj)
{
	ino_t namespace = procfs_pid_namespace();
	struct target_config config = {
		.self = getpid(),
		.pid_namespace = namespace == INITIAL_PID_NAMESPACE ? 0 : namespace,
		.launched = target->rules.see_launch ? 0 : target->spawn.pid,
		.by_pid = target->processes.count > 0,
		.by_cgroup = target->cgroup_fd >= 0,
		.follows = target->follows,
	};

	if (!namespace && access("/proc/self", F_OK))
		return log_error(
			-ENOENT,
			"/proc is not mounted for this PID namespace. Run: mount -t proc proc /proc");
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "target_fork"),
				  !target->owner && config.by_pid &&
					  (target->follows || target->named));
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "target_exec"),
				  !target->owner && config.launched);
	if (config.by_pid)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "target_pids"),
					 TARGET_PID_LIMIT / 64);
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.target"), &config,
				       sizeof(config)) ||
	    (target->owner && share_maps(target, obj)))
		return log_errno("cannot set the scope");
	return 0;
}

static void select_pid(const struct target *target, pid_t pid, bool wanted)
{
	uint64_t bit = 1ULL << pid % 64;

	if (wanted)
		__atomic_fetch_or(&target->pids[pid / 64], bit, __ATOMIC_SEQ_CST);
	else
		__atomic_fetch_and(&target->pids[pid / 64], ~bit, __ATOMIC_SEQ_CST);
}

static void list_running(const struct target *target, pidvec *pids)
{
	vec_for_each(process, &target->processes)
		if (process->pidfd >= 0)
			vec_push(pids, process->pid);
}

static bool is_selected(const struct target *target, pid_t pid)
{
	return __atomic_load_n(&target->pids[pid / 64], __ATOMIC_RELAXED) >> pid % 64 & 1;
}

/* Returns whether any was new to the kernel, and so may have had children meanwhile. */
static bool select_descendants(struct target *target)
{
	_cleanup_(vec_deinitp) pidvec pids = {};
	bool any = false;
	size_t known;

	list_running(target, &pids);
	vec_for_each(pid, &target->descendants)
		vec_push(&pids, *pid);
	known = pids.count;
	procfs_add_descendants(&pids);
	for (pid_t *pid = pids.items + known; pid < pids.items + pids.count; pid++) {
		if (is_selected(target, *pid))
			continue;
		vec_push(&target->descendants, *pid);
		select_pid(target, *pid, true);
		any = true;
	}
	return any;
}

int target_fill(struct target *target, struct bpf_object *obj)
{
	if (target->owner)
		return 0;
	target->owner = obj;
	target->switch_fd = bpf_object__find_map_fd_by_name(obj, ".data.target");
	if (target->processes.count) {
		target->pids = loader_map_memory(obj, "target_pids", TARGET_PID_LIMIT / 8);
		if (!target->pids)
			return log_errno("cannot select the processes");
	}
	vec_for_each(process, &target->processes)
		if (process->pid != target->spawn.pid || target->rules.see_launch)
			select_pid(target, process->pid, true);
	if (target->adopts)
		select_descendants(target);
	if (target->cgroup_fd >= 0 &&
	    map_update(bpf_object__find_map_fd_by_name(obj, "target_cgroup"), &(uint32_t){ 0 },
		       &target->cgroup_fd, BPF_ANY))
		return log_errno("cannot select the cgroup");
	return 0;
}

static bool has_other_descendants(const struct target *target)
{
	_cleanup_(vec_deinitp) pidvec pids = {};

	list_running(target, &pids);
	procfs_add_descendants(&pids);
	return pids.count > target->running;
}

int target_enable(struct target *target, bool enabled)
{
	struct target_switch value = {};

	if (!target->owner)
		return 0;
	/* The probe on forks is in place by now, so this comes to an end. */
	while (enabled && target->adopts && select_descendants(target))
		;
	if (enabled && target->named && !target->adopts)
		target->left_out_children = has_other_descendants(target);
	map_lookup(target->switch_fd, &(uint32_t){ 0 }, &value);
	target->left_out_children |= value.left_out;
	value.enabled = enabled;
	if (map_update(target->switch_fd, &(uint32_t){ 0 }, &value, BPF_ANY))
		return log_errno("cannot switch tracing %s", enabled ? "on" : "off");
	return 0;
}

void target_list_processes(const struct target *target, pidvec *pids)
{
	_cleanup_(vec_deinitp) pidvec all = {};

	list_running(target, pids);
	if (target->adopts)
		procfs_add_descendants(pids);
	if (target->follows && target->pids)
		procfs_list_processes(&all);
	vec_for_each(pid, &all)
		if (is_selected(target, *pid) && !pidvec_has(pids, *pid))
			vec_push(pids, *pid);
}

bool target_has_process(const struct target *target, pid_t pid)
{
	_cleanup_(vec_deinitp) pidvec members = {};

	if (target->pids && !is_selected(target, pid))
		return false;
	if (target->cgroup_fd < 0)
		return true;
	cgroup_list_threads(target->cgroup_fd, &members);
	return pidvec_has(&members, pid);
}

void target_hint_at_children(void)
{
	log_note("hint: -p left out the children of its processes. Add --children for them.");
}

/*
 * The kernel has followed the forks, and those that are left may have lost their parents. One that
 * is found dead may have forked since the list was made, so that takes another look.
 */
static void watch_a_survivor(struct target *target)
{
	_cleanup_(vec_deinitp) pidvec pids = {}, dead = {};
	size_t known;

	do {
		known = dead.count;
		pids.count = 0;
		procfs_list_processes(&pids);
		vec_for_each(pid, &pids) {
			if (!is_selected(target, *pid) || pidvec_has(&dead, *pid))
				continue;
			if (watch_process(target, *pid) > 0)
				return;
			vec_push(&dead, *pid);
		}
	} while (dead.count > known);
}

void target_process_ended(struct target *target, struct target_process *process)
{
	close(TAKE_FD(process->pidfd));
	target->running--;
	/* The pid may be reused. Where forks are watched, the kernel side sees to that. */
	if (!target->follows && !target->named)
		select_pid(target, process->pid, false);
	if (target->adopts && !target->running)
		watch_a_survivor(target);
}
