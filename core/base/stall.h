/*
 * Writing to a reader that may stall: a pager, a stopped terminal, a dead link. All output and all
 * messages go through here, so that a trace can end while a write waits.
 *
 * The descriptor is often shared with other programs and cannot be made non-blocking. A timer
 * interrupts the write instead.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * From now on, call `on_tick` every 50 ms that has writing in it, to look for signals and
 * deadlines. It returns true if it cannot act from inside a write: what is unwritten is then put
 * aside for a later one. Children that are forked after this inherit a blocked signal.
 */
void stall_watch(bool (*on_tick)(void *context), void *context);
void stall_unwatch(void);

/* For `on_tick`: is a reader keeping us waiting? */
bool stall_is_waiting(void);

/*
 * The trace is ending, by a signal with this si_code or, if `signal` is 0, by its deadline. A
 * reader that then takes nothing for two seconds is given up, and after a second signal any that
 * is behind. But a deadline and Ctrl-C are how a report is asked for, perhaps to be paged through:
 * they limit the wait only for a reader that has stalled already.
 */
void stall_note_ending(int signal, int code);
/* Has that been called? Any thread may ask. */
bool stall_is_ending(void);

/* Write all of it. Returns 0 or a negative errno. What is given up is counted, and no error. */
int stall_write(int fd, const char *data, size_t size);
/* Wait in the same way for a descriptor to become readable. */
void stall_wait(int fd);

bool stall_has_given_up(int fd);
/* The lines given up since the last call. If there are any, stderr is readied for saying so. */
uint64_t stall_take_unwritten(void);
