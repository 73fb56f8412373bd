/* Regular expressions that users type. */
#pragma once

#include <regex.h>

/* An extended one, with `flags` added. Logs a mistake, or one too costly, and returns -EUSAGE. */
int regex_compile(regex_t *regex, const char *text, int flags);
