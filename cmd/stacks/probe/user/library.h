/* The files that the LIB of a pattern means: a short name such as "c", a path, or a program. */
#pragma once

#include "cmd/stacks/probe/user/library_loader.h"
#include "core/event/target.h"

/* Zero may be deinitialised. */
struct libraries {
	struct symbolizer *symbolizer;
	objectvec objects;
	strvec seen;	  /* short names that would have been found, for hints and completion */
	int error;	  /* why a file of that name could not be used; 0 if there was none */
	bool in_libc;	  /* the library is an empty stub, and libc stands in for it */
	pid_t moved;	  /* a process that runs its code from a copy in other memory, or 0 */
	pid_t not_loaded; /* a process that has not loaded it yet, or 0 */
};

/*
 * For each process of the scope, among its mappings and then as its loader would; for a program
 * to be launched, or the whole machine, as the loader would. Returns whether any file was found.
 */
bool libraries_find(struct libraries *libraries, const char *name,
		    const struct target_options *scope, unsigned int symbolizer_flags);
/*
 * Every file that the scope's processes have mapped, or that the loader would give the program.
 * For a cgroup or the whole machine, it adds those of the shell.
 */
void libraries_find_all(struct libraries *libraries, const struct target_options *scope,
			unsigned int symbolizer_flags);
/* Tell the user what is surprising about the result. If it is empty, say why and fail. */
int libraries_explain(const struct libraries *libraries, const char *name);
void libraries_deinit(struct libraries *libraries);

/* The executable of a live process, or NULL. */
struct object *libraries_program_of(const struct libraries *libraries, pid_t thread);
