/* Clocks, timers and sleeps. */
#include "cmd/syscalls/decode/codes.h"
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/time.h>
#include <linux/timerfd.h>
#include <linux/timex.h>

#define TICKS_PER_SECOND 100

#define TIMESPEC_FIELDS (tv_sec, t_long), (tv_nsec, t_ulong)

const struct type t_timespec = ABI_STRUCT(timespec, TIMESPEC_FIELDS);
const struct type t_timespec64 = STRUCT(struct timespec_64, TIMESPEC_FIELDS);
const struct type t_timeval = ABI_STRUCT(timeval, (tv_sec, t_long), (tv_usec, t_ulong));

static const struct type t_itimerspec =
	ABI_STRUCT(itimerspec, (it_interval, t_timespec), (it_value, t_timespec));
static const struct type t_itimerspec64 =
	STRUCT(struct itimerspec_64, (it_interval, t_timespec64), (it_value, t_timespec64));
static const struct type t_itimerval =
	ABI_STRUCT(itimerval, (it_interval, t_timeval), (it_value, t_timeval));

static void show_time(struct decoder *d, uint64_t seconds)
{
	put_int(d, seconds);
	put_date(d, seconds, 0, 0);
}

const struct type t_time = LONG(FORMAT_SIGNED, .show = show_time);

void put_ticks(struct decoder *d, uint64_t ticks)
{
	put_uint(d, ticks);
	if (ticks && d->constants != CONST_RAW)
		put_rawf(d, " /* %llu.%02u s */", (unsigned long long)ticks / TICKS_PER_SECOND,
			 (unsigned int)(ticks % TICKS_PER_SECOND));
}

static const struct names clocks =
	NAMES("CLOCK_???", N(CLOCK_REALTIME), N(CLOCK_MONOTONIC), N(CLOCK_PROCESS_CPUTIME_ID),
	      N(CLOCK_THREAD_CPUTIME_ID), N(CLOCK_MONOTONIC_RAW), N(CLOCK_REALTIME_COARSE),
	      N(CLOCK_MONOTONIC_COARSE), N(CLOCK_BOOTTIME), N(CLOCK_REALTIME_ALARM),
	      N(CLOCK_BOOTTIME_ALARM), N(CLOCK_SGI_CYCLE), N(CLOCK_TAI), V(CLOCK_AUX, 16));

const struct type t_clock = ENUM(clocks);

static void note_date(struct decoder *d)
{
	put_date_note(d, d->regs->ret);
}

static const struct result r_time = { &t_ulong, note_date };
static const struct type t_timezone =
	STRUCT(struct uapi_timezone, (tz_minuteswest, t_int), (tz_dsttime, t_int));

SYSCALL(time, CLASS_CLOCK, r_time, (tloc, OUT(t_time)));
SYSCALL(stime, 0, r_time, (t, OUT(t_time)));
SYSCALL(gettimeofday, CLASS_CLOCK, r_int, (tv, OUT(t_timeval)), (tz, OUT(t_timezone)));
SYSCALL(settimeofday, CLASS_CLOCK, r_int, (tv, IN(t_timeval)), (tz, IN(t_timezone)));

/* The kernel writes the time that is left only when a signal cuts a relative sleep short. */
static void show_remaining(struct decoder *d, uint64_t addr)
{
	const struct argument *last = &d->arguments.list[d->arguments.count - 1];
	bool absolute = d->arguments.count > 2 && d->regs->args[1] & TIMER_ABSTIME;

	if (restart_text(d->error) && !absolute)
		put_target(d, last->type->target, addr);
	else
		put_unread(d, addr, 0);
}

#define REMAINING(timespec) OUT(timespec, .flags = TYPE_ON_ERROR, .show = show_remaining)

static const struct type t_timer_flags = FLAGS(NAMES("TIMER_???", N(TIMER_ABSTIME)));
static const struct type t_timerfd_flags =
	FLAGS(NAMES("TFD_???", N(TFD_TIMER_ABSTIME), N(TFD_TIMER_CANCEL_ON_SET), N(TFD_CLOEXEC),
		    N(TFD_NONBLOCK)));

SYSCALL(nanosleep, 0, r_int, (req, IN(t_timespec)), (rem, REMAINING(t_timespec)));

/* Compat has each of these twice: with the times of its own long, and with 64 bits. */
#define CLOCK_CALLS(gettime, settime, getres, sleep, timespec)                         \
	SYSCALL(gettime, CLASS_CLOCK, r_int, (clockid, t_clock), (tp, OUT(timespec))); \
	SYSCALL(settime, CLASS_CLOCK, r_int, (clockid, t_clock), (tp, IN(timespec)));  \
	SYSCALL(getres, CLASS_CLOCK, r_int, (clockid, t_clock), (res, OUT(timespec))); \
	SYSCALL(sleep, 0, r_int, (clockid, t_clock), (flags, t_timer_flags),           \
		(request, IN(timespec)), (remain, REMAINING(timespec)))
#define TIMER_CALLS(suffix, itimerspec)                                                            \
	SYSCALL(timer_gettime##suffix, 0, r_int, (timerid, t_int), (curr_value, OUT(itimerspec))); \
	SYSCALL(timer_settime##suffix, 0, r_int, (timerid, t_int), (flags, t_timer_flags),         \
		(new_value, IN(itimerspec)), (old_value, OUT(itimerspec)));                        \
	SYSCALL(timerfd_gettime##suffix, CLASS_DESC, r_int, (fd, t_fd),                            \
		(curr_value, OUT(itimerspec)));                                                    \
	SYSCALL(timerfd_settime##suffix, CLASS_DESC, r_int, (fd, t_fd), (flags, t_timerfd_flags),  \
		(new_value, IN(itimerspec)), (old_value, OUT(itimerspec)))

CLOCK_CALLS(clock_gettime, clock_settime, clock_getres, clock_nanosleep, t_timespec);
CLOCK_CALLS(clock_gettime64, clock_settime64, clock_getres_time64, clock_nanosleep_time64,
	    t_timespec64);
TIMER_CALLS(, t_itimerspec);
TIMER_CALLS(64, t_itimerspec64);

SYSCALL(timer_create, 0, r_int, (clockid, t_clock), (sevp, IN(t_sigevent)), (timerid, OUT(t_int)));
SYSCALL(timer_delete, 0, r_int, (timerid, t_int));
SYSCALL(timer_getoverrun, 0, r_int, (timerid, t_int));
SYSCALL(timerfd_create, CLASS_DESC, r_fd, (clockid, t_clock), (flags, t_timerfd_flags));

static const struct type t_which_timer =
	ENUM(NAMES("ITIMER_???", N(ITIMER_REAL), N(ITIMER_VIRTUAL), N(ITIMER_PROF)));

SYSCALL(alarm, 0, r_int, (seconds, t_uint));
SYSCALL(getitimer, 0, r_int, (which, t_which_timer), (curr_value, OUT(t_itimerval)));
SYSCALL(setitimer, 0, r_int, (which, t_which_timer), (new_value, IN(t_itimerval)),
	(old_value, OUT(t_itimerval)));

static const struct type t_ticks = CUSTOM_LONG(put_ticks);

SYSCALL(times, 0, r_int,
	(buf, OUT(ABI_STRUCT(tms, (tms_utime, t_ticks), (tms_stime, t_ticks), (tms_cutime, t_ticks),
			     (tms_cstime, t_ticks)))));

static const struct names adjust_modes =
	NAMES("ADJ_???", N(ADJ_OFFSET_SS_READ), N(ADJ_OFFSET_SINGLESHOT), N(ADJ_OFFSET),
	      N(ADJ_FREQUENCY), N(ADJ_MAXERROR), N(ADJ_ESTERROR), N(ADJ_STATUS), N(ADJ_TIMECONST),
	      N(ADJ_TAI), N(ADJ_SETOFFSET), N(ADJ_MICRO), N(ADJ_NANO), N(ADJ_TICK));
static const struct names clock_status = NAMES(
	"STA_???", N(STA_PLL), N(STA_PPSFREQ), N(STA_PPSTIME), N(STA_FLL), N(STA_INS), N(STA_DEL),
	N(STA_UNSYNC), N(STA_FREQHOLD), N(STA_PPSSIGNAL), N(STA_PPSJITTER), N(STA_PPSWANDER),
	N(STA_PPSERROR), N(STA_CLOCKERR), N(STA_NANO), N(STA_MODE), N(STA_CLK));
static const struct names clock_states =
	NAMES(NULL, N(TIME_OK), N(TIME_INS), N(TIME_DEL), N(TIME_OOP), N(TIME_WAIT), N(TIME_ERROR));

#define TIMEX_FIELDS(timeval)                                                               \
	(modes, FLAGS(adjust_modes)), (offset, t_long), (freq, t_long), (maxerror, t_long), \
		(esterror, t_long), (status, FLAGS(clock_status)), (constant, t_long),      \
		(precision, t_long), (tolerance, t_long), (time, timeval), (tick, t_long),  \
		(ppsfreq, t_long), (jitter, t_long), (shift, t_int), (stabil, t_long),      \
		(jitcnt, t_long), (calcnt, t_long), (errcnt, t_long), (stbcnt, t_long),     \
		(tai, t_int)

static const struct type t_timex = ABI_STRUCT(timex, TIMEX_FIELDS(t_timeval));
static const struct type t_timex64 =
	STRUCT(struct timex_64,
	       TIMEX_FIELDS(STRUCT(struct timeval_64, (tv_sec, t_long), (tv_usec, t_ulong))));

static void note_clock_state(struct decoder *d)
{
	if (!decode_terse(d) && d->arguments.list[d->arguments.count - 1].value)
		put_note_word(d, "state", names_find(&clock_states, d->regs->ret));
}

static const struct result r_clock_state = { &t_ulong, note_clock_state };

SYSCALL(adjtimex, CLASS_CLOCK, r_clock_state, (buf, OUT(t_timex)));
SYSCALL(clock_adjtime, CLASS_CLOCK, r_clock_state, (clockid, t_clock), (buf, OUT(t_timex)));
SYSCALL(clock_adjtime64, CLASS_CLOCK, r_clock_state, (clockid, t_clock), (buf, OUT(t_timex64)));
