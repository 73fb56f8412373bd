#include "symbols/elf/demangle.h"

#include "core/base/alloc.h"
#include "core/base/text.h"

#include <ctype.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

/* Leave out libiberty.h, whose allocators have the same names as ours. */
#define LIBIBERTY_H
#include <libiberty/demangle.h>

/*
 * Back references let a short name stand for an endless one, and libiberty may walk it without
 * printing anything. So both its output and its CPU time are limited, by jumping out of it: the
 * callback forms keep their state on the stack.
 */
#define TEXT_MAX (16 << 10)
#define TIME_MAX_US 50000
#define TIMEOUTS_MAX 20 /* after which names stay mangled */

struct text {
	size_t len;
	char data[TEXT_MAX];
};

static sigjmp_buf way_out;
static volatile sig_atomic_t demangling, timeouts;

static void on_timeout(int signal)
{
	if (!demangling)
		return;
	timeouts++;
	siglongjmp(way_out, 1);
}

static void set_timer(long microseconds)
{
	static bool handled;
	const struct sigaction action = { .sa_handler = on_timeout,
					  .sa_flags = SA_NODEFER | SA_RESTART };
	const struct itimerval timer = { .it_value.tv_usec = microseconds };

	if (!handled)
		handled = !sigaction(SIGVTALRM, &action, NULL);
	demangling = microseconds != 0;
	setitimer(ITIMER_VIRTUAL, &timer, NULL);
}

static void append(const char *piece, size_t size, void *context)
{
	struct text *text = context;

	if (size > TEXT_MAX - text->len)
		siglongjmp(way_out, 1);
	if (size)
		memcpy(text->data + text->len, piece, size);
	text->len += size;
}

/* Rust comes first, because its older names are valid C++ too. */
static bool try_languages(const char *name, int options, struct text *text)
{
	text->len = 0;
	if (rust_demangle_callback(name, options, append, text))
		return true;
	text->len = 0;
	return cplus_demangle_v3_callback(name, options, append, text);
}

char *demangle(const char *name, enum demangle_form form)
{
	struct text text;
	bool done;

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || timeouts >= TIMEOUTS_MAX)
		return NULL;
	if (sigsetjmp(way_out, 0)) {
		set_timer(0);
		return NULL;
	}
	set_timer(TIME_MAX_US);
	done = try_languages(name, DMGL_ANSI | (form == DEMANGLE_FULL ? DMGL_PARAMS : 0), &text);
	set_timer(0);
	return done && text.len ? xstrndup(text.data, text.len) : NULL;
}

/* Past the bracket that closes the one at `from`, or NULL. */
static const char *skip_brackets(const char *from)
{
	const char open = *from, close = open == '<' ? '>' : ']';

	for (int depth = 0; *from; from++) {
		depth += (*from == open) - (*from == close && from[-1] != '-');
		if (!depth)
			return from + 1;
	}
	return NULL;
}

void demangle_strip_arguments(char *name)
{
	const char *from = name;
	char *to = name;

	while (*from) {
		/* Not arguments: operator<, and Rust's leading <Type as Trait>. */
		bool turbofish =
			to > name && starts_with(from, "::<") && !starts_with(from, "::<impl ");
		bool arguments = *from == '<' && to > name &&
				 (isalnum((uint8_t)to[-1]) || to[-1] == '_') &&
				 !(to - name >= 8 && starts_with(to - 8, "operator"));
		const char *after = NULL;

		if (turbofish || arguments || starts_with(from, "[abi:"))
			after = skip_brackets(turbofish ? from + 2 : from);
		if (after)
			from = after;
		else
			*to++ = *from++;
	}
	*to = '\0';
}
