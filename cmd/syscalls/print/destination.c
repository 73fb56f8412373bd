#include "cmd/syscalls/print/destination.h"

#include "core/base/log.h"
#include "core/base/stall.h"
#include "core/event/reader.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The kernel's PID_MAX_LIMIT. */
#define TASK_IDS (4 << 20)

struct task_file {
	struct output out;
	char *path;
};

static bool is_same_file(int fd, const struct stat *file)
{
	struct stat other;

	return !fstat(fd, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

bool destination_is_shared(const struct sys_settings *settings)
{
	const char *path = settings->common.output.path;
	struct stat file, null;

	if (path && (settings->format.separately || sys_output_is_piped(settings)))
		return false;
	if (path ? stat(path, &file) : fstat(STDERR_FILENO, &file))
		return false;
	if (S_ISCHR(file.st_mode))
		return stat("/dev/null", &null) || file.st_rdev != null.st_rdev;
	return is_same_file(STDOUT_FILENO, &file) || is_same_file(STDERR_FILENO, &file);
}

/* As popen(), but the wait for it can be cut short. Returns its input, or a negative errno. */
static int start_command(struct destination *to, const char *command)
{
	char *const argv[] = { "sh", "-c", (char *)command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return log_errno("cannot start the command of -o");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	reader_lift_descriptor_limit(false);
	errno = posix_spawn(&to->command, "/bin/sh", &actions, NULL, argv, environ);
	reader_lift_descriptor_limit(true);
	if (errno) {
		close(ends[1]);
		ends[1] = log_errno("cannot start the command of -o");
	} else {
		to->command_pidfd = syscall(SYS_pidfd_open, to->command, 0);
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	return ends[1];
}

int destination_open(struct destination *to, const struct sys_settings *settings,
		     struct session *session)
{
	struct output_options options = settings->common.output;
	int fd = STDERR_FILENO, err;

	to->settings = settings;
	to->out = &session->out;
	to->separate = options.path && settings->format.separately;
	if (to->separate) {
		to->opened = xcalloc(TASK_IDS / 8, 1);
		options.path = NULL;
		options.secondary = true;
		options.first_error = &to->error;
	} else if (sys_output_is_piped(settings)) {
		fd = start_command(to, TAKE_PTR(options.path) + 1);
		if (fd < 0)
			return fd;
	}
	err = session_open_output(session, &options, fd);
	to->out->owns_fd |= to->command > 0;
	to->shared = destination_is_shared(settings);
	return err;
}

void destination_deinit(struct destination *to)
{
	output_deinit(to->out);
	if (to->command) {
		if (to->command_pidfd >= 0)
			stall_wait(to->command_pidfd);
		waitpid(TAKE(to->command, 0), NULL, to->command_pidfd < 0 ? 0 : WNOHANG);
		closep(&to->command_pidfd);
	}
	free(TAKE_PTR(to->opened));
}

struct output *destination_get(struct destination *to, pid_t tid, uint64_t time)
{
	struct output_options options = to->settings->common.output;
	unsigned int bit = (unsigned int)tid % TASK_IDS;
	struct task_file *file;

	if (!to->separate || to->error)
		return to->out;
	file = xnew(struct task_file);
	options.path = file->path = xasprintf("%s.%d", options.path, tid);
	/* In a long run ids come round again, and the earlier task's lines must stay. */
	options.append |= !!isset(to->opened, bit);
	options.first_error = &to->error;
	to->error = output_open(&file->out, &options, -1);
	file->out.tee = to->out->tee;
	setbit(to->opened, bit);
	output_start(&file->out, time);
	return &file->out;
}

void destination_put(struct destination *to, struct output *out, uint64_t time)
{
	struct task_file *file = container_of(out, struct task_file, out);
	int err;

	if (out == to->out)
		return;
	err = output_finish(out, time, "");
	to->error = to->error ?: err;
	to->out->events += out->events;
	output_deinit(out);
	free(file->path);
	free(file);
}
