/* Bringing a task's pages into memory before they are read, so that the read does not wait. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The open /proc/TID/pagemap of a task. Zero is closed. */
struct pagemap {
	pid_t tid;
	int fd;
};

/* Also due when the task has ended or run another program. */
void pagemap_close(struct pagemap *pagemap);

enum resident_scope {
	RESIDENT_ALL,
	RESIDENT_FILES, /* leave anonymous pages to the read */
};

/*
 * How many of the bytes can now be read at once. If none: -EFAULT for a bad address, or -ENODATA
 * if what backs the page does not answer. `pagemap` is reopened if it is another task's.
 */
ssize_t resident_prepare(struct pagemap *pagemap, pid_t tid, uint64_t pointer, size_t size,
			 enum resident_scope scope);
/* One read through /proc/TID/mem, which unlike process_vm_readv() never waits for a userfaultfd. */
ssize_t resident_read(pid_t tid, uint64_t addr, void *buf, size_t size);
