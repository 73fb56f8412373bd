/* An empty or a full pipe, and who has its other end. */
#include "cmd/bt/waits/holders.h"
#include "cmd/bt/waits/path.h"
#include "cmd/bt/waits/queue.h"

#include <linux/magic.h>
#include <signal.h>

static uint64_t own_file(struct inspector *in, uint64_t pipe)
{
	return holders_find_file(in, pipe_end(pipe, false), in->task->pid) ?:
		       holders_find_file(in, pipe_end(pipe, true), in->task->pid);
}

static bool is_own_pipe(struct inspector *in, uint64_t addr)
{
	return own_file(in, addr);
}

static bool is_fifo(struct inspector *in, uint64_t file)
{
	const uint64_t inode = read_word(in, file, "file", "f_inode");

	return read_word(in, read_word(in, inode, "inode", "i_sb"), "super_block", "s_magic") !=
	       PIPEFS_MAGIC;
}

static const char *name_pipe(struct inspector *in, uint64_t file)
{
	const uint64_t inode = read_word(in, file, "file", "f_inode");
	char name[32];

	if (is_fifo(in, file))
		return path_of_file(in, file);
	snprintf(name, sizeof(name), "pipe:[%lu]", read_word(in, inode, "inode", "i_ino"));
	return inspect_keep(in, name);
}

static bool catches_signals(struct inspector *in)
{
	uint64_t action = read_word(in, in->task->addr, "task_struct", "sighand") +
			  offset_of(in, "sighand_struct", "action");

	for (int signal = 1; signal < NSIG; signal++) {
		if (read_word(in, action, "k_sigaction", "sa.sa_handler") > (uintptr_t)SIG_IGN)
			return true;
		action += ktypes_size(in->kernel->types, "k_sigaction");
	}
	return false;
}

bool inspect_pipe(struct inspector *in, struct wait *wait)
{
	const bool reads =
		starts_with_any(in->sleeper, WORDS("pipe_read", "anon_pipe_read", "fifo_pipe_read",
						   "pipe_wait_readable"));
	struct queue_shape shape;
	uint64_t file;

	if (!reads && !starts_with_any(in->sleeper, WORDS("pipe_write", "anon_pipe_write",
							  "fifo_pipe_write", "pipe_wait_writable")))
		return false;
	shape = (struct queue_shape){
		.task = offset_of(in, "wait_queue_entry", "private"),
		.link = offset_of(in, "wait_queue_entry", "entry"),
		.head = offset_of(in, "pipe_inode_info", reads ? "rd_wait.head" : "wr_wait.head"),
		.first = -1,
		.is_object = is_own_pipe,
	};
	wait->kind = reads ? WAIT_PIPE_READ : WAIT_PIPE_WRITE;
	wait->addr = queue_find_object(in, &shape);
	if (!wait->addr)
		return true;
	file = own_file(in, wait->addr);
	wait->file = name_pipe(in, file);
	holders_set_owner(in, pipe_end(wait->addr, reads), 0, wait);
	/* Anyone may open a FIFO. A process may keep both ends, for its handlers to wake it. */
	if (is_fifo(in, file) ||
	    (reads && holders_find_file(in, pipe_end(wait->addr, true), in->task->pid) &&
	     catches_signals(in)))
		wait->end = END_BY_ITSELF;
	return true;
}
