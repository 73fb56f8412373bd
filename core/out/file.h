/*
 * Opening an output file. A trace holds other people's arguments, environments and data, and root
 * writes it wherever it is told to, often into a folder that others can write too.
 */
#pragma once

#include <stdbool.h>

/* Zero is closed. */
struct out_file {
	char *created; /* its name in `folder`, if it is new and has not been kept */
	int folder;
};

/*
 * Returns the descriptor, or an errno that has been logged. The file is not emptied. A new one is
 * private, and under sudo belongs to the user who asked.
 */
int out_file_open(struct out_file *file, const char *path, bool append);
void out_file_keep(struct out_file *file);
/* Remove a new file, unless it was kept. */
void out_file_deinit(struct out_file *file);

/* Do both name one file or pipe? A terminal or /dev/null may be shared. Either may be NULL. */
bool out_file_is(const char *path, const char *other);
/* If they do, log that the two outputs, such as "profile" and "flame graph", need a file each. */
int out_file_check_apart(const char *what, const char *path, const char *other_what,
			 const char *other);
