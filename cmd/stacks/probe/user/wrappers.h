/* Seeing through env, sh -c and their like to the program that a command line will run. */
#pragma once

#include "core/base/vec.h"

struct wrapped {
	char *path;		      /* NULL if there is no wrapper, or it cannot be told */
	char *preload, *library_path; /* if the wrappers set them */
};

void wrapped_find(struct wrapped *wrapped, char *const *argv);
void wrapped_deinit(struct wrapped *wrapped);
