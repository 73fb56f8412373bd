/* The numbers and names of errors and signals. */
#pragma once

#include <stdint.h>

#define SIGNAL_MAX 64
#define ERRNO_MAX 4095

/* The kernel's own, which only a tracer ever sees. */
#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* What one of these means for the call; NULL for any other errno. */
const char *restart_text(int error);

/* "ENOENT", also the kernel's own such as "ERESTARTSYS"; or NULL. */
const char *sys_errno_name(uint64_t error);
/* As strace spells it: "SIGCHLD", "SIGRTMIN" for 32, "SIGRT_2"; or NULL. */
const char *sys_signal_name(uint64_t signal);
