/* Allocation that cannot fail: running out of memory ends the program. */
#pragma once

#include "core/base/macro.h"

_Noreturn void out_of_memory(void);

void *xmalloc(size_t size);
void *xcalloc(size_t count, size_t size);
void *xreallocarray(void *old, size_t count, size_t size);
void *xmemdup(const void *data, size_t size);
char *xstrdup(const char *text);
char *xstrndup(const char *text, size_t max);
char *xasprintf(const char *format, ...) _printf_(1, 2);

/* One zeroed object. */
#define xnew(type) ((type *)xcalloc(1, sizeof(type)))
