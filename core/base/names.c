#include "core/base/names.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

const char *signal_name(int signal, char buf[SIGNAL_NAME_MAX])
{
	/* glibc prefers the System V name POLL, which no shell prints. */
	const char *name = signal == SIGIO ? "IO" : sigabbrev_np(signal);

	if (name)
		snprintf(buf, SIGNAL_NAME_MAX, "SIG%s", name);
	else if (signal == SIGRTMIN || signal == SIGRTMAX)
		snprintf(buf, SIGNAL_NAME_MAX, "SIGRT%s", signal == SIGRTMIN ? "MIN" : "MAX");
	else if (signal > SIGRTMIN && signal < SIGRTMAX)
		snprintf(buf, SIGNAL_NAME_MAX, "SIGRTMIN+%hhu", (unsigned char)(signal - SIGRTMIN));
	else
		snprintf(buf, SIGNAL_NAME_MAX, "SIG%d", signal);
	return buf;
}
