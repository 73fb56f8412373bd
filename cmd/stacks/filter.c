#include "cmd/stacks/filter.h"

#include "cmd/stacks/probe/pattern.h"
#include "core/base/log.h"

/* Where a thread sleeps until there is work. With -K or -U, only one of the lists can match. */
static const char *const idle_in_kernel[] = {
	"kthread",
	"kthreadd",
	"io_wq_worker",
	"ep_poll*",
	"do_epoll_wait",
	"do_sys_poll",
	"*core_sys_select",
	"inet_csk_accept",
	"unix_accept",
	"do_sigtimedwait*",
	"sigsuspend*",
	"*_sys_pause",
	NULL,
};
static const char *const idle_in_user[] = {
	"epoll_wait",
	"epoll_pwait*",
	"poll",
	"ppoll",
	"select",
	"pselect",
	"__*select64",
	"__ppoll64",
	"__sigtimedwait64",
	"accept",
	"accept4",
	"sigwait",
	"sigtimedwait",
	"sigwaitinfo",
	"sigsuspend",
	"pause",
	"pthread_cond_*wait",
	"__pthread_cond_*wait64",
	"runtime.notesleep",
	"runtime.notetsleep*",
	"runtime.sysmon",
	"std::*::Condvar::wait*",
	"std::thread::park*",
	NULL,
};

static bool has_function(const framevec *frames, const char *wildcard)
{
	vec_for_each(frame, frames)
		if (frame->name && wildcard_matches(wildcard, frame->name))
			return true;
	return false;
}

static bool has_any(const framevec *frames, const char *const *wildcards)
{
	while (*wildcards && !has_function(frames, *wildcards))
		wildcards++;
	return *wildcards;
}

/*
 * With -U, a kernel thread is known by having no stack. PostgreSQL, for one, waits for its locks in
 * epoll too.
 */
static bool is_idle(const struct profile_sample *sample)
{
	return sample->key.state == STATE_SLEEPING &&
	       !has_function(&sample->stack.user, "*Lock*") &&
	       (sample->stack.truncated == stack_none ||
		has_any(&sample->stack.kernel, idle_in_kernel) ||
		has_any(&sample->stack.user, idle_in_user));
}

static bool is_unwanted(const struct profile_sample *sample, void *context)
{
	struct filter *filter = context;
	bool idle = is_idle(sample);

	vec_for_each(wildcard, &filter->options->excluded)
		if (has_function(&sample->stack.kernel, *wildcard) ||
		    has_function(&sample->stack.user, *wildcard))
			return true;
	filter->weight += sample->weight;
	filter->idle += idle ? sample->weight : 0;
	return idle && filter->options->no_idle;
}

void filter_apply(struct filter *filter, struct profile *profile)
{
	if (filter->options->excluded.count || profile->detail.unit == UNIT_NS)
		profile_remove(profile, is_unwanted, filter);
}

void filter_hint(const struct filter *filter)
{
	static const char what[] = "sleep in poll, accept, a condition variable or the like";
	double share = filter->idle ? 100.0 * filter->idle / filter->weight : 0;

	if (filter->idle && filter->options->no_idle)
		log_note(
			"--no-idle left out %.0f%% of the time, as %s. If the program waits for replies in those too, use --exclude instead.",
			share, what);
	else if (share > 50)
		log_note("%.0f%% of this time is %s. --no-idle leaves that out.", share, what);
}
