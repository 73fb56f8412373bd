/* Debug files from the servers in DEBUGINFOD_URLS. The client library is loaded only here. */
#pragma once

#include "symbols/elf/elffile.h"

struct debuginfod;

/* NULL, after a note on stderr, if there are no servers or no library. */
struct debuginfod *debuginfod_open(void);
void debuginfod_close(struct debuginfod *servers);

/* A descriptor or a negative errno. A failure other than "no such file" is noted, once. */
int debuginfod_fetch(struct debuginfod *servers, const struct build_id *id);
