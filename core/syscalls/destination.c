#include "core/syscalls/destination.h"

#include "core/base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

/* The kernel's PID_MAX_LIMIT. */
#define TASK_IDS (4 << 20)

struct task_file {
	struct output out;
	char *path;
};

/* Takes over `fd`, which is -1 if the file could not be opened. */
static int adopt(struct output *out, const struct output_options *options, const char *path, int fd)
{
	struct output_options unopened = *options;

	unopened.path = NULL;
	output_open(out, &unopened, fd);
	out->options.path = path;
	if (fd < 0)
		out->error = log_error(-EIO, "cannot write to %s: %m. Choose another output file.",
				       path);
	return out->error;
}

static int open_file(struct output *out, const struct output_options *options, const char *path,
		     bool append)
{
	int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | (append ? O_APPEND : O_TRUNC);
	int err = adopt(out, options, path, open(path, flags, 0666));

	out->owns_fd = !err;
	return err;
}

static bool is_same_file(int fd, const struct stat *file)
{
	struct stat other;

	return !fstat(fd, &other) && other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static void examine(struct destination *to)
{
	struct stat file, null;

	if (fstat(to->out.fd, &file) ||
	    (!stat("/dev/null", &null) && is_same_file(to->out.fd, &null)))
		return;
	to->is_pipe = S_ISFIFO(file.st_mode);
	to->shared = isatty(to->out.fd) || is_same_file(STDOUT_FILENO, &file) ||
		     is_same_file(STDERR_FILENO, &file);
}

int destination_open(struct destination *to, const struct sys_settings *settings)
{
	const struct output_options *options = &settings->common.output;
	const char *path = options->path;
	int err;

	to->settings = settings;
	to->separate = path && settings->format.separately;
	if (to->separate) {
		to->opened = xcalloc(TASK_IDS / 8, 1);
		return adopt(&to->out, options, NULL, STDERR_FILENO);
	}
	if (!path) {
		err = adopt(&to->out, options, NULL, STDERR_FILENO);
	} else if (sys_output_is_piped(settings)) {
		to->command = popen(path + 1, "we");
		err = adopt(&to->out, options, path, to->command ? fileno(to->command) : -1);
	} else {
		err = open_file(&to->out, options, path, settings->format.append);
	}
	examine(to);
	return err;
}

void destination_deinit(struct destination *to)
{
	output_deinit(&to->out);
	if (to->command)
		pclose(TAKE_PTR(to->command));
	free(TAKE_PTR(to->opened));
}

struct output *destination_get(struct destination *to, pid_t tid, uint64_t time)
{
	const struct sys_settings *settings = to->settings;
	unsigned int bit = (unsigned int)tid % TASK_IDS;
	struct task_file *file;

	if (!to->separate || to->error)
		return &to->out;
	file = xnew(struct task_file);
	file->path = xasprintf("%s.%d", settings->common.output.path, tid);
	/* In a long run ids come round again, and the earlier task's lines must stay. */
	to->error = open_file(&file->out, &settings->common.output, file->path,
			      settings->format.append || isset(to->opened, bit));
	setbit(to->opened, bit);
	output_start(&file->out, time);
	return &file->out;
}

void destination_put(struct destination *to, struct output *out, uint64_t time)
{
	struct task_file *file = container_of(out, struct task_file, out);
	int err;

	if (out == &to->out)
		return;
	err = output_finish(out, time, "");
	to->error = to->error ?: err;
	to->out.events += out->events;
	output_deinit(out);
	free(file->path);
	free(file);
}

void destination_check_reader(struct destination *to)
{
	struct pollfd pipe = { .fd = to->out.fd };

	if (to->is_pipe && !to->out.error && poll(&pipe, 1, 0) > 0 && pipe.revents & POLLERR)
		to->out.error = -EPIPE;
}
