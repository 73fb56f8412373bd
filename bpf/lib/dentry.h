/* What bpf/lib/dentry.bpf.h and path.bpf.h say about a path that they have made. */
#pragma once

/* Stands for a task's root, as AT_FDCWD does for its working directory. */
#define FD_ROOT (-0x7fff0000)
/* Plus a slot, stands for one of a ring's fixed files. */
#define FD_FIXED 0x7fe00000
#define FIXED_FILES_MAX (1 << 20)
/* Stands for the file of a request whose descriptor is not known. */
#define FD_UNKNOWN (FD_FIXED + FIXED_FILES_MAX)

enum path_flags {
	PATH_DELETED = 1 << 0,	/* /proc would add " (deleted)"; the text does not have that */
	PATH_CUT = 1 << 1,	/* too long or too deep: only its last names, from a slash on */
	PATH_PSEUDO = 1 << 2,	/* not in any folder: "pipe:[7]", "anon_inode:[eventfd]" */
	PATH_NO_MOUNT = 1 << 3, /* starts at the root of its file system, wherever that is */
};
