/* The names of signals, as kill(1) knows them. strerrorname_np() names an errno. */
#pragma once

#include <stdint.h>

#define SIGNAL_NAME_MAX 16

/* In a set as the kernel keeps it. */
static inline uint64_t signal_bit(int signal)
{
	return 1ULL << (signal - 1);
}

/* "SIGSEGV", "SIGRTMIN+2", or "SIG32" for one without a name. Returns `buf`. */
const char *signal_name(int signal, char buf[SIGNAL_NAME_MAX]);
