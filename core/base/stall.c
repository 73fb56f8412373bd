#include "core/base/stall.h"

#include "core/base/clock.h"
#include "core/base/strbuf.h"
#include "core/base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#define TICK_SIGNAL SIGRTMIN
#define TICK_NS (50 * NS_PER_MS)
#define GRACE_NS (2 * NS_PER_SEC)
/* timeout(1) signals both its child and its group. That is one request, not two. */
#define ECHO_NS (100 * NS_PER_MS)

/* What is left of one write. */
struct piece {
	int fd;
	const char *data;
	size_t size;
};

struct deferred {
	int fd;
	struct strbuf text;
	size_t written;
};

static struct {
	bool (*on_tick)(void *context);
	void *context;
	bool ticking, in_callback, waiting;
	_Atomic bool ending;
	uint64_t timeout; /* with a reader that takes nothing */
	uint64_t first_signal;
	VEC(struct deferred) deferred;
	VEC(int) given_up;
	uint64_t unwritten;
} stall = { .timeout = UINT64_MAX };

static volatile sig_atomic_t ticked;

static void tick(int signal)
{
	ticked = true;
}

/* The tick is blocked but for our waits, so it disturbs no other call and wakes nobody. */
static void mask_tick(int how)
{
	sigset_t set;

	if (!stall.ticking)
		return;
	sigemptyset(&set);
	sigaddset(&set, TICK_SIGNAL);
	sigprocmask(how, &set, NULL);
}

void stall_watch(bool (*on_tick)(void *context), void *context)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = TICK_SIGNAL };
	const struct itimerspec period = { { 0, TICK_NS }, { 0, TICK_NS } };
	timer_t timer;

	stall.on_tick = on_tick;
	stall.context = context;
	if (TAKE(stall.ticking, true))
		return;
	mask_tick(SIG_BLOCK);
	sigaction(TICK_SIGNAL, &(struct sigaction){ .sa_handler = tick }, NULL);
	if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
		timer_settime(timer, 0, &period, NULL);
}

void stall_unwatch(void)
{
	stall.on_tick = NULL;
}

bool stall_is_waiting(void)
{
	return stall.waiting;
}

void stall_note_ending(int signal, int code)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	stall.ending = true;
	if (stall.waiting || (signal && !(signal == SIGINT && code == SI_KERNEL)))
		stall.timeout = MIN(stall.timeout, GRACE_NS);
	if (signal && !stall.first_signal)
		stall.first_signal = now;
	else if (signal && now - stall.first_signal > ECHO_NS)
		stall.timeout = 0;
}

bool stall_is_ending(void)
{
	return stall.ending;
}

static bool on_tick(bool waiting)
{
	bool defer;

	if (!stall.on_tick || TAKE(stall.in_callback, true))
		return false;
	stall.waiting = waiting;
	defer = stall.on_tick(stall.context);
	stall.in_callback = stall.waiting = false;
	return defer && waiting;
}

/* `*since` is when the reader was first seen to take nothing, or 0. */
static bool has_timed_out(uint64_t *since)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (stall.timeout == UINT64_MAX)
		return false;
	*since = *since ?: now;
	return now - *since >= stall.timeout;
}

bool stall_has_given_up(int fd)
{
	vec_for_each(known, &stall.given_up)
		if (*known == fd)
			return true;
	return false;
}

static bool is_ready(int fd, short events, int timeout)
{
	return poll(&(struct pollfd){ .fd = fd, .events = events }, 1, timeout) > 0;
}

/* Write until the next tick at the latest. Returns how much, or a negative errno. */
static ssize_t write_some(const struct piece *piece)
{
	ssize_t done;

	mask_tick(SIG_UNBLOCK);
	done = write(piece->fd, piece->data, piece->size);
	done = done < 0 ? -errno : done;
	/* A program that shares the descriptor has made it non-blocking. */
	if (done == -EAGAIN)
		is_ready(piece->fd, POLLOUT, -1);
	mask_tick(SIG_BLOCK);
	return done == -EAGAIN || done == -EINTR ? 0 : done;
}

/* Returns 0 with some of the piece left if that is to be put aside. */
static int write_piece(struct piece *piece)
{
	uint64_t since = 0;

	while (piece->size && !stall_has_given_up(piece->fd)) {
		ssize_t done = write_some(piece);

		if (done < 0)
			return done;
		piece->data += done;
		piece->size -= done;
		since = done ? 0 : since;
		if (!TAKE(ticked, false))
			continue;
		if (on_tick(piece->size))
			return 0;
		if (piece->size && has_timed_out(&since))
			vec_push(&stall.given_up, piece->fd);
	}
	for (; piece->size; piece->size--)
		stall.unwritten += *piece->data++ == '\n';
	return 0;
}

static void defer(const struct piece *piece)
{
	size_t count = stall.deferred.count;

	if (!piece->size)
		return;
	if (!count || stall.deferred.items[count - 1].fd != piece->fd)
		vec_push(&stall.deferred, { piece->fd });
	strbuf_put(&stall.deferred.items[stall.deferred.count - 1].text, piece->data, piece->size);
}

/* Returns the error, if it is one of `fd`. */
static int write_deferred(int fd)
{
	int result = 0;

	while (stall.deferred.count) {
		struct deferred *first = stall.deferred.items;
		struct piece piece = { first->fd, first->text.data + first->written,
				       first->text.len - first->written };
		int err;

		if (!is_ready(piece.fd, POLLOUT, 0) && on_tick(true))
			break;
		err = write_piece(&piece);
		first->written = first->text.len - piece.size;
		if (!err && piece.size)
			break;
		if (err && piece.fd == fd)
			result = err;
		strbuf_deinit(&first->text);
		memmove(first, first + 1, --stall.deferred.count * sizeof(*first));
	}
	return result;
}

int stall_write(int fd, const char *data, size_t size)
{
	struct piece piece = { fd, data, size };
	int err = write_deferred(fd);

	if (!err && !stall.deferred.count)
		err = write_piece(&piece);
	if (!err)
		defer(&piece);
	return err;
}

void stall_wait(int fd)
{
	uint64_t since = 0;

	while (!is_ready(fd, POLLIN, TICK_NS / NS_PER_MS)) {
		on_tick(true);
		if (has_timed_out(&since))
			return;
	}
}

uint64_t stall_take_unwritten(void)
{
	bool stderr_too = false;
	struct stat file, error;

	if (!stall.unwritten)
		return 0;
	vec_for_each(fd, &stall.given_up)
		stderr_too |= !fstat(*fd, &file) && !fstat(STDERR_FILENO, &error) &&
			      file.st_dev == error.st_dev && file.st_ino == error.st_ino;
	stall.given_up.count = 0;
	stall.timeout = 0;
	/* A full pipe can be made to take a last word, on a line of its own. */
	if (stderr_too) {
		fcntl(STDERR_FILENO, F_SETPIPE_SZ, 2 * MAX(fcntl(STDERR_FILENO, F_GETPIPE_SZ), 0));
		stall_write(STDERR_FILENO, "\n", 1);
	}
	return TAKE(stall.unwritten, 0);
}
