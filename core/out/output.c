#include "core/out/output.h"

#include "core/base/log.h"
#include "core/base/stall.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

int output_open(struct output *out, const struct output_options *options, int default_fd)
{
	struct stat file;

	*out = (struct output){ .options = *options, .fd = default_fd };
	if (options->label && !*options->label)
		out->options.label = options->command;
	if (options->path && !strcmp(options->path, OUTPUT_STDOUT)) {
		/* Opening it afresh would empty a file that the shell has opened for appending. */
		out->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		out->error = out->fd < 0 ? log_errno("cannot write to the output") : 0;
	} else if (options->path) {
		out->fd = out_file_open(&out->file, options->path, options->append);
		out->error = MIN(out->fd, 0);
		out->stale = out->fd >= 0 && !options->append && !fstat(out->fd, &file) &&
			     S_ISREG(file.st_mode) && file.st_size;
	}
	out->owns_fd = options->path && !out->error;
	out->is_pipe = !fstat(out->fd, &file) && S_ISFIFO(file.st_mode);
	return out->error;
}

void output_deinit(struct output *out)
{
	if (TAKE(out->owns_fd, false))
		close(out->fd);
	out_file_deinit(&out->file);
	strbuf_deinit(&out->buf);
}

static int fail(struct output *out, int err)
{
	if (err && err != -EPIPE)
		log_note("cannot write to %s: %s. The output is incomplete; send it elsewhere.",
			 out->options.path ?: "the output", strerror(-err));
	if (err && out->options.first_error)
		*out->options.first_error = err;
	return out->error = err;
}

int output_flush(struct output *out)
{
	size_t size;

	if (out->in_memory)
		return 0;
	size = TAKE(out->buf.len, 0);
	if (!out->error && out->options.first_error)
		out->error = *out->options.first_error;
	if (out->error)
		return out->error;
	out->begun = true;
	out_file_keep(&out->file);
	if (TAKE(out->stale, false) && ftruncate(out->fd, 0))
		return fail(out, -errno);
	return fail(out, stall_write(out->fd, out->buf.data, size));
}

int output_check_reader(struct output *out)
{
	struct pollfd pipe = { .fd = out->fd };

	if (out->is_pipe && !out->options.secondary && !out->error && poll(&pipe, 1, 0) > 0 &&
	    pipe.revents & POLLERR)
		out->error = -EPIPE;
	return out->error;
}

int output_close(struct output *out)
{
	uint64_t unwritten;

	/* A network file system may report a failed write only now. */
	if (!output_flush(out) && TAKE(out->owns_fd, false) && close(TAKE_FD(out->fd)))
		fail(out, -errno);
	unwritten = stall_take_unwritten();
	if (unwritten)
		out->error = log_error(-ETIMEDOUT,
				       "the reader has stalled, so the last %" PRIu64
				       " lines were not written. To keep all, write to a file.",
				       unwritten);
	return out->error == -EPIPE ? 0 : out->error;
}
