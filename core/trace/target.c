#include "core/trace/target.h"

#include "core/base/log.h"
#include "core/trace/cgroup.h"
#include "core/trace/maps.h"

#include <bpf/libbpf.h>
#include <poll.h>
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
	return log_error(err, "cannot watch process %d: %s", pid, strerror(-err));
}

static int add_process(struct target *target, pid_t pid)
{
	int pidfd = syscall(SYS_pidfd_open, pid, 0);

	if (pidfd < 0)
		return explain_pid(pid, -errno);
	vec_push(&target->processes, { .pid = pid, .pidfd = pidfd });
	target->running++;
	if (poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) > 0)
		return log_error(
			-ESRCH,
			"process %d has already exited and is a zombie. Give the pid of a live one.",
			pid);
	return 0;
}

int target_init(struct target *target, const struct target_options *options,
		const struct target_rules *rules)
{
	int err;

	*target = (struct target){ .rules = *rules, .cgroup_fd = -1 };
	target->follows = rules->follow == FOLLOW_ALL ||
			  (rules->follow == FOLLOW_LAUNCHED && options->program);
	if (options->program) {
		err = spawn_hold(&target->spawn, options->program, rules->before_exec,
				 rules->context);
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
	closep(&target->cgroup_fd);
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
	};

	if (!namespace && access("/proc/self", F_OK))
		return log_error(
			-ENOENT,
			"/proc is not mounted for this PID namespace. Run: mount -t proc proc /proc");
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "target_fork"),
				  config.by_pid && target->follows);
	bpf_program__set_autoload(bpf_object__find_program_by_name(obj, "target_exec"),
				  config.launched);
	if (config.by_pid)
		bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "target_pids"),
					 TARGET_PID_LIMIT / 64);
	if (bpf_map__set_initial_value(bpf_object__find_map_by_name(obj, ".rodata.target"), &config,
				       sizeof(config)))
		return log_errno("cannot set the scope");
	return 0;
}

static int select_pid(const struct target *target, pid_t pid, bool wanted)
{
	uint64_t word, bit = 1ULL << pid % 64;
	uint32_t index = pid / 64;

	if (map_lookup(target->pids_fd, &index, &word))
		return -errno;
	word = wanted ? word | bit : word & ~bit;
	return map_update(target->pids_fd, &index, &word, BPF_ANY);
}

int target_fill(struct target *target, struct bpf_object *obj)
{
	target->pids_fd = bpf_object__find_map_fd_by_name(obj, "target_pids");
	target->switch_fd = bpf_object__find_map_fd_by_name(obj, ".data.target");

	vec_for_each(process, &target->processes) {
		if (process->pid == target->spawn.pid && !target->rules.see_launch)
			continue;
		if (select_pid(target, process->pid, true))
			return log_errno("cannot select process %d", process->pid);
	}
	if (target->cgroup_fd >= 0 &&
	    map_update(bpf_object__find_map_fd_by_name(obj, "target_cgroup"), &(uint32_t){ 0 },
		       &target->cgroup_fd, BPF_ANY))
		return log_errno("cannot select the cgroup");
	return 0;
}

int target_enable(struct target *target, bool enabled)
{
	struct target_switch value = { .enabled = enabled };

	if (map_update(target->switch_fd, &(uint32_t){ 0 }, &value, BPF_ANY))
		return log_errno("cannot switch tracing %s", enabled ? "on" : "off");
	return 0;
}

void target_process_ended(struct target *target, struct target_process *process)
{
	close(TAKE_FD(process->pidfd));
	target->running--;
	/* The pid may be reused. Where forks are followed, the kernel side sees to that. */
	if (!target->follows)
		select_pid(target, process->pid, false);
}
