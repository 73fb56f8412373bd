/* For -c --by file: the file, pipe or peer whose row a call belongs in. */
#pragma once

#include "cmd/syscalls/failures/subject.h"

/* That of a task's present call. Zero is empty. */
struct call_file {
	/* Empty for none. Of a copy, the source and the destination, with a NUL between. */
	struct strbuf name;
	bool by_path;
};

/* What earlier calls have shown of sockets. */
struct summary_files;

struct summary_files *summary_files_new(void);
void summary_files_free(struct summary_files *files);

void summary_files_enter(struct summary_files *files, struct call_file *file,
			 const struct sys_regs *regs);
/* A file that the call has opened goes by the name that later calls will find for it. */
void summary_files_exit(struct call_file *file, const struct sys_regs *regs);
