/* flock(), and the POSIX and OFD locks of fcntl(). */
#include "cmd/bt/waits/holders.h"
#include "cmd/bt/waits/path.h"
#include "cmd/bt/waits/queue.h"

#include <fcntl.h>

#define FL_FLOCK 2
#define FL_OFDLCK 1024

/* In 6.9 most members moved to a struct file_lock_core, which comes first. */
#define MEMBER(name) "file_lock", "c.flc_" #name "|fl_" #name

struct file_lock {
	uint64_t owner, file, blocker, start, end;
	uint32_t flags, pid, type;
	bool is_granted;
};

static struct file_lock read_lock(struct inspector *in, uint64_t lock)
{
	const uint64_t link = lock + offset_of(in, MEMBER(list));

	return (struct file_lock){
		.owner = read_bytes(in, lock, MEMBER(owner), 8),
		.file = read_bytes(in, lock, MEMBER(file), 8),
		.blocker = read_bytes(in, lock, MEMBER(blocker), 8),
		.start = read_word(in, lock, "file_lock", "fl_start"),
		.end = read_word(in, lock, "file_lock", "fl_end"),
		.flags = read_bytes(in, lock, MEMBER(flags), 4),
		.pid = read_bytes(in, lock, MEMBER(pid), 4),
		.type = read_bytes(in, lock, MEMBER(type), 1),
		.is_granted = read_bytes(in, lock, MEMBER(list), 8) != link,
	};
}

static bool conflict(const struct file_lock *a, const struct file_lock *b)
{
	return a->owner != b->owner && (a->type == F_WRLCK || b->type == F_WRLCK) &&
	       a->start <= b->end && b->start <= a->end;
}

/* A request may be queued behind another request, which holds nothing. */
static bool find_granted(struct inspector *in, const struct file_lock *request,
			 struct file_lock *granted)
{
	const uint64_t context =
		read_word(in, read_word(in, request->file, "file", "f_inode"), "inode", "i_flctx");
	const uint64_t head =
		context + offset_of(in, "file_lock_context",
				    request->flags & FL_FLOCK ? "flc_flock" : "flc_posix");
	uint64_t node = head;

	*granted = read_lock(in, request->blocker);
	while (!granted->is_granted || !conflict(request, granted)) {
		node = peek(in->kernel->data, node);
		if (!node || node == head || !inspect_step(in))
			return false;
		*granted = read_lock(in, node - offset_of(in, MEMBER(list)));
	}
	return true;
}

bool inspect_file_lock(struct inspector *in, struct wait *wait)
{
	struct file_lock request, granted;
	uint64_t entry;

	if (!starts_with_any(in->sleeper,
			     WORDS("locks_lock_inode_wait", "flock_lock_inode_wait",
				   "posix_lock_inode_wait", "do_lock_file_wait", "fcntl_setlk")))
		return false;
	/* Each request has a queue of its own, so the entry's neighbour is the head. */
	entry = queue_find_entry(in, "autoremove_wake_function");
	request = read_lock(in, read_word(in, entry, "wait_queue_entry", "entry.next") -
					offset_of(in, "wait_queue_head", "head") -
					offset_of(in, MEMBER(wait)));
	if (!entry || !request.blocker)
		return false;
	wait->kind = request.flags & FL_FLOCK  ? WAIT_FLOCK :
		     request.flags & FL_OFDLCK ? WAIT_OFD_LOCK :
						 WAIT_POSIX_LOCK;
	wait->file = path_of_file(in, request.file);
	/* Its owner is a file or a table of descriptors. The process that took it may be gone. */
	if (find_granted(in, &request, &granted))
		holders_set_owner(in, granted.owner, granted.pid, wait);
	return true;
}
