/* Waiting for descriptors: poll, select and epoll. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/errno.h>
#include <linux/eventpoll.h>
#include <linux/poll.h>

const struct type t_poll_events =
	FLAGS(NAMES("POLL???", N(POLLIN), N(POLLPRI), N(POLLOUT), N(POLLERR), N(POLLHUP),
		    N(POLLNVAL), N(POLLRDNORM), N(POLLRDBAND), N(POLLWRNORM), N(POLLWRBAND),
		    N(POLLMSG), N(POLLREMOVE), N(POLLRDHUP), V(POLL_BUSY_LOOP, 0x8000)));

/* poll ignores an entry whose descriptor is negative. */
#define UNLESS_IGNORED(type) \
	TYPE(CASES(SIBLING(struct uapi_pollfd, fd), t_none, (0, type)), .mask = 1U << 31)

static const struct type t_pollfds = IN_AGAIN(ARRAY(
	STRUCT(struct uapi_pollfd, (fd, t_fd), (events, UNLESS_IGNORED(t_poll_events))), ARG32(1)));
static const struct type t_ready_pollfd =
	STRUCT(struct uapi_pollfd, (fd, t_int), (revents, t_poll_events));

static bool put_time_left(struct decoder *d, const struct argument *timeout)
{
	if (timeout->type->kind != KIND_POINTER || !timeout->value)
		return false;
	put_target(note_part(d, "left"), timeout->type->target, timeout->value);
	return true;
}

static void put_ready_pollfds(struct decoder *d)
{
	uint64_t addr = d->regs->args[0], shown = 0;
	struct uapi_pollfd entry;

	for (uint32_t i = 0; i < (uint32_t)d->regs->args[1]; i++, addr += sizeof(entry)) {
		int err = decode_read(d, addr, &entry, sizeof(entry));

		if (!err && !entry.revents)
			continue;
		if (!shown++)
			put_open(member(d, "ready"), GROUP_ARRAY);
		if (err) {
			put_more_unread(d, addr, err);
			break;
		}
		if (decode_enough(d, shown - 1)) {
			put_more(d);
			break;
		}
		put_data(d, &t_ready_pollfd, &entry, sizeof(entry));
	}
	if (shown)
		put_close(d);
}

static void note_poll(struct decoder *d)
{
	if (!d->regs->ret) {
		put_note_word(d, "state", "Timeout");
	} else if (!decode_terse(d) && d->regs->args[0] && (uint32_t)d->regs->args[1]) {
		put_open(d, GROUP_NOTE);
		put_ready_pollfds(d);
		put_time_left(d, &d->arguments.list[2]);
		put_close(d);
	}
}

static const struct result r_poll = { &t_ulong, note_poll };

#define PPOLL(name, timespec)                                                 \
	SYSCALL(name, CLASS_DESC, r_poll, (fds, t_pollfds), (nfds, t_uint),   \
		(timeout, IN_AGAIN(timespec)), (sigmask, IN(SIGSET(ARG(4)))), \
		(sigsetsize, t_ulong))

SYSCALL(poll, CLASS_DESC, r_poll, (fds, t_pollfds), (nfds, t_uint), (timeout, t_int));
PPOLL(ppoll, t_timespec);
PPOLL(ppoll_time64, t_timespec64);

#define SELECT_MAX (1 << 20)
#define CHUNK_BITS 1024

/* Visits the members of a set. Returns 1 if `visit` ended that, else 0 or a negative errno. */
static int visit_set(struct decoder *d, uint64_t addr, bool (*visit)(struct decoder *, int))
{
	int count = MIN((int)d->regs->args[0], SELECT_MAX);

	for (int base = 0; base < count; base += CHUNK_BITS) {
		int bits = MIN(count - base, CHUNK_BITS);
		uint8_t set[CHUNK_BITS / 8];
		int err = decode_read(d, addr + base / 8, set, (bits + 7) / 8);

		if (err)
			return err;
		for (int bit = 0; bit < bits; bit++)
			if (set[bit / 8] & 1 << bit % 8 && !visit(d, base + bit))
				return 1;
	}
	return 0;
}

static bool put_member(struct decoder *d, int fd)
{
	put_fd(d, fd);
	return true;
}

/* The result counts them, so the rest of the sets need not be searched. */
static bool put_ready_member(struct decoder *d, int fd)
{
	put_int(d, fd);
	return ++d->saved[0] < (uint64_t)d->regs->ret;
}

static bool stop(struct decoder *d, int fd)
{
	return false;
}

static bool skip(struct decoder *d, int fd)
{
	return true;
}

static void show_fd_set(struct decoder *d, uint64_t addr)
{
	int err = 0;

	if (!addr || decode_terse(d) || (int)d->regs->args[0] <= 0 ||
	    (err = visit_set(d, addr, skip))) {
		put_unread(d, addr, err);
		return;
	}
	put_open(d, GROUP_SET);
	visit_set(d, addr, put_member);
	put_close(d);
}

static void note_select(struct decoder *d)
{
	static const char *const keys[] = { "in", "out", "except" };
	bool any = false;

	if (!d->regs->ret) {
		put_note_word(d, "state", "Timeout");
		return;
	}
	put_open(d, GROUP_NOTE);
	for (int i = 0; i < 3 && d->saved[0] < (uint64_t)d->regs->ret; i++) {
		uint64_t addr = d->regs->args[i + 1];
		int found = addr ? visit_set(d, addr, stop) : 0;

		any |= found == -ENODATA || found > 0;
		if (found == -ENODATA) {
			put_unread(note_part(d, keys[i]), addr, found);
		} else if (found > 0) {
			put_open(note_part(d, keys[i]), GROUP_SET);
			visit_set(d, addr, put_ready_member);
			put_close(d);
		}
	}
	/* One set that was passed for several ends up empty. */
	if (!put_time_left(d, &d->arguments.list[4]) && !any && !d->json)
		element(d);
	put_close(d);
}

static const struct result r_select = { &t_ulong, note_select };
static const struct type t_fd_set =
	IN_AGAIN(BYTES(ARG32(0, .unit = UNIT_BITS), .max = SELECT_MAX / 8,
		       .flags = TYPE_WHOLE | TYPE_FD_SET),
		 .show = show_fd_set);

#define SETS (nfds, t_int), (readfds, t_fd_set), (writefds, t_fd_set), (exceptfds, t_fd_set)

SYSCALL(select, CLASS_DESC, r_select, SETS, (timeout, IN_AGAIN(t_timeval)));
SYSCALL(pselect6, CLASS_DESC, r_select, SETS, (timeout, IN_AGAIN(t_timespec)),
	(sigmask, IN(t_sigset_argument)));
SYSCALL(pselect6_time64, CLASS_DESC, r_select, SETS, (timeout, IN_AGAIN(t_timespec64)),
	(sigmask, IN(t_sigset_argument)));

static const struct names epoll_operations =
	NAMES("EPOLL_CTL_???", N(EPOLL_CTL_ADD), N(EPOLL_CTL_DEL), N(EPOLL_CTL_MOD));
static const struct names epoll_events = NAMES(
	"EPOLL???", N(EPOLLIN), N(EPOLLPRI), N(EPOLLOUT), N(EPOLLERR), N(EPOLLHUP), N(EPOLLNVAL),
	N(EPOLLRDNORM), N(EPOLLRDBAND), N(EPOLLWRNORM), N(EPOLLWRBAND), N(EPOLLMSG), N(EPOLLRDHUP),
	N(EPOLLEXCLUSIVE), N(EPOLLWAKEUP), N(EPOLLONESHOT), N(EPOLLET));

static void show_epoll_data(struct decoder *d, uint64_t data)
{
	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "u32"), (uint32_t)data);
	put_uint(member(d, "u64"), data);
	put_close(d);
}

static const struct type t_epoll_event =
	STRUCT(struct uapi_epoll_event, (events, FLAGS(epoll_events)),
	       (data, CUSTOM(64, show_epoll_data)));

#define EPOLL_WAIT (epfd, t_fd), (events, OUT(ARRAY(t_epoll_event, RET()))), (maxevents, t_int)
#define EPOLL_MASK (sigmask, OUT(SIGSET(ARG(5)))), (sigsetsize, t_ulong)

SYSCALL(epoll_create, CLASS_DESC, r_fd, (size, t_int));
SYSCALL(epoll_create1, CLASS_DESC, r_fd, (flags, FLAGS(NAMES("EPOLL_???", N(EPOLL_CLOEXEC)))));
SYSCALL(epoll_ctl, CLASS_DESC, r_int, (epfd, t_fd), (op, ENUM(epoll_operations)), (fd, t_fd),
	(event, SWITCH(ARG32(1), IN(t_epoll_event), (EPOLL_CTL_DEL, t_addr))));
SYSCALL(epoll_wait, CLASS_DESC, r_int, EPOLL_WAIT, (timeout, t_int));
SYSCALL(epoll_pwait, CLASS_DESC, r_int, EPOLL_WAIT, (timeout, t_int), EPOLL_MASK);
SYSCALL(epoll_pwait2, CLASS_DESC, r_int, EPOLL_WAIT, (timeout, OUT(t_timespec64)), EPOLL_MASK);
