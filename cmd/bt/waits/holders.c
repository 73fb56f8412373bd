#include "cmd/bt/waits/holders.h"

#include "core/base/intern.h"
#include "core/base/log.h"

#include <limits.h>

#define SLOTS_MAX (32 << 20) /* of all tables together */
#define SLOTS_AT_ONCE 64     /* the size of any table is a multiple */
#define FMODE_READ 1
#define FMODE_WRITE 2

struct holder {
	uint64_t held, file; /* the latter is 0 if a whole table is held */
	const struct ktask *task;
	uint32_t fd;
	uint32_t rank; /* how many distinct pairs of `held` and process come before */
};

static uint64_t table_of(struct inspector *in, uint64_t files)
{
	return read_word(in, files, "files_struct", "fdt");
}

/* Only the files of a pipe have it as their private data. What others have is never asked for. */
static void add_file(struct inspector *in, const struct ktask *task, uint32_t fd, uint64_t file)
{
	const uint64_t data = read_word(in, file, "file", "private_data");
	const uint32_t mode = read_int(in, file, "file", "f_mode");

	vec_push(&in->holders, { file, file, task, fd });
	for (int writes = 0; writes < 2 && data && !(data % 8); writes++)
		if (mode & (writes ? FMODE_WRITE : FMODE_READ))
			vec_push(&in->holders, { pipe_end(data, writes), file, task, fd });
}

static void add_table(struct inspector *in, const struct ktask *task, uint64_t files, size_t *slots)
{
	const uint64_t table = table_of(in, files), array = read_word(in, table, "fdtable", "fd");
	const uint32_t size = read_int(in, table, "fdtable", "max_fds");
	uint64_t part[SLOTS_AT_ONCE];

	vec_push(&in->holders, { files, 0, task });
	for (uint32_t fd = 0; fd < size && *slots < SLOTS_MAX; fd += SLOTS_AT_ONCE) {
		*slots += SLOTS_AT_ONCE;
		if (mem_read(in->kernel->data, array + 8UL * fd, part, sizeof(part)))
			return;
		for (uint32_t i = 0; i < SLOTS_AT_ONCE; i++)
			if (part[i] >= KERNEL_HALF && !(part[i] % 8))
				add_file(in, task, fd + i, part[i]);
	}
}

static int compare_holders(const void *left, const void *right)
{
	const struct holder *a = left, *b = right;

	return COMPARE(a->held, b->held)		   ?:
		       COMPARE(a->task->pid, b->task->pid) ?:
							     COMPARE(a->fd, b->fd);
}

static void add_tables(struct inspector *in, const ktaskvec *tasks, size_t *slots)
{
	_cleanup_(intern_deinit) struct intern seen = {};

	vec_for_each(task, tasks) {
		const uint64_t key[] = { read_word(in, task->addr, "task_struct", "files"),
					 task->pid };
		const size_t known = seen.ends.count;

		if (key[0] && intern_add(&seen, key, sizeof(key)) == known)
			add_table(in, task, key[0], slots);
	}
}

static void read_tables(struct inspector *in)
{
	size_t slots = 0;

	add_tables(in, in->tasks, &slots);
	add_tables(in, inspect_hidden(in), &slots);
	if (slots >= SLOTS_MAX)
		log_note("only the first %d descriptors are read, so some holders may be missing.",
			 SLOTS_MAX);
	vec_sort(&in->holders, compare_holders);
	vec_for_each(holder, &in->holders)
		if (holder != in->holders.items)
			holder->rank =
				holder[-1].rank + (holder[-1].held != holder->held ||
						   holder[-1].task->pid != holder->task->pid);
}

/* The first that is not before this pair. The hidden holders lie between INT_MIN and 0. */
static const struct holder *lower_bound(struct inspector *in, uint64_t held, pid_t pid)
{
	const struct holder *all;

	if (!TAKE(in->has_holders, true))
		read_tables(in);
	all = in->holders.items;
	return all + partition_point(i, in->holders.count,
				     all[i].held < held ||
					     (all[i].held == held && all[i].task->pid < pid));
}

/* The tables were read a while ago. */
static bool still_holds(struct inspector *in, const struct holder *holder)
{
	const uint64_t files = read_word(in, holder->task->addr, "task_struct", "files");
	const uint64_t table = table_of(in, files), file = holder->file;

	if (!file)
		return files == holder->held;
	return holder->fd < read_int(in, table, "fdtable", "max_fds") &&
	       peek(in->kernel->data, read_word(in, table, "fdtable", "fd") + 8UL * holder->fd) ==
		       file &&
	       (holder->held == file ||
		read_word(in, file, "file", "private_data") == (holder->held & ~7UL));
}

static const struct holder *find_between(struct inspector *in, const struct holder *holder,
					 const struct holder *end)
{
	for (; holder < end; holder++) {
		if (still_holds(in, holder))
			return holder;
		if (!inspect_step(in))
			break;
	}
	return NULL;
}

static const struct holder *find_of_process(struct inspector *in, uint64_t held, pid_t pid)
{
	return find_between(in, lower_bound(in, held, pid), lower_bound(in, held, pid + 1));
}

uint64_t holders_find_file(struct inspector *in, uint64_t held, pid_t pid)
{
	const struct holder *holder = find_of_process(in, held, pid);

	return holder ? holder->file : 0;
}

void holders_set_owner(struct inspector *in, uint64_t held, pid_t preferred, struct wait *wait)
{
	const struct holder *first = lower_bound(in, held, INT_MIN);
	const struct holder *listed = lower_bound(in, held, 0);
	const struct holder *end = lower_bound(in, held + 1, INT_MIN);
	const struct ktask *locker = inspect_find(in, ID_OWN_TID, preferred, 0, NULL);
	const struct holder *holder = locker ? find_of_process(in, held, locker->pid) : NULL;
	const pid_t own = in->task->pid;

	holder = holder ?: find_between(in, listed, lower_bound(in, held, own));
	holder = holder ?: find_between(in, lower_bound(in, held, own + 1), end);
	if (!holder && first == listed && !in->lacks_tasks)
		holder = find_of_process(in, held, own);
	wait->owner = holder ? inspect_leader(in, holder->task->addr) : NULL;
	if (!wait->owner)
		return;
	wait->others = end[-1].rank - first->rank;
	wait->end = END_BY_HOLDERS;
	wait->shared = held;
}

/* From 6.13 the count is kept less one. */
static uint64_t references_to(struct inspector *in, uint64_t file)
{
	return read_word(in, file, "file", "f_ref|f_count") + (offset_of(in, "file", "f_ref") >= 0);
}

bool holders_list(struct inspector *in, uint64_t held, pidvec *pids)
{
	const struct holder *first = lower_bound(in, held, 0);
	const struct holder *end = lower_bound(in, held + 1, INT_MIN);
	const uint64_t pipe = held & ~7UL;
	_cleanup_(intern_deinit) struct intern files = {};
	uint64_t references = 0;

	for (const struct holder *holder = first; holder < end; holder++) {
		const size_t known = files.ends.count;

		if (!still_holds(in, holder))
			return false;
		if (!holder->file)
			references++;
		else if (intern_add(&files, &holder->file, sizeof(holder->file)) == known)
			references += references_to(in, holder->file);
		vec_push(pids, holder->task->pid);
	}
	if (held != pipe &&
	    files.ends.count != read_int(in, pipe, "pipe_inode_info",
					 held == pipe_end(pipe, true) ? "writers" : "readers"))
		return false;
	return references == (uint64_t)(end - first);
}
