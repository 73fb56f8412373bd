/*
 * Messages on stderr. A failure is logged once, where its context is known, and travels up as a
 * negative errno. Messages are escaped like any traced text, so they may quote it.
 */
#pragma once

#include "core/base/macro.h"

#include <errno.h>

/* The user asked for something impossible: exit status 2. Beyond every real errno. */
#define EUSAGE 4096

/* Set by -v: show the libraries' own logs and log_debug(). */
extern bool log_verbose;

void log_note(const char *format, ...) _printf_(1, 2);

/*
 * For an attempt that has an alternative: keep the messages that follow, until they are either
 * written or, unless -v, dropped. No child may be forked in between.
 */
void log_withhold(void);
void log_release(bool wanted);

#define log_debug(...) (log_verbose ? log_note(__VA_ARGS__) : (void)0)

/* Log, and evaluate to the negative errno `err`. */
#define log_error(err, ...) (log_note(__VA_ARGS__), (err))
#define log_usage(...) log_error(-EUSAGE, __VA_ARGS__)

/* Log with the text of errno appended, and return -errno. */
int log_errno(const char *format, ...) _printf_(1, 2);
