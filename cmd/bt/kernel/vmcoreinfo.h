/* VMCOREINFO: the lines of KEY=VALUE in which a kernel describes itself. The text may be NULL. */
#pragma once

#include <stdint.h>

#define VMCOREINFO_START "OSRELEASE="

/* What follows "KEY=", up to the end of the text; NULL if there is no such line. */
const char *vmcoreinfo_find(const char *info, const char *key);
/* The value of SYMBOL(name), or of any other key; 0 if there is none. */
uint64_t vmcoreinfo_symbol(const char *info, const char *name);
uint64_t vmcoreinfo_number(const char *info, const char *key);
