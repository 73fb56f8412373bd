/* The kernel's own error numbers, which only a tracer ever sees. */
#pragma once

#define ERESTARTSYS 512
#define ERESTARTNOINTR 513
#define ERESTARTNOHAND 514
#define ERESTART_RESTARTBLOCK 516

/* What one of these means for the call; NULL for any other errno. */
const char *restart_text(int error);
