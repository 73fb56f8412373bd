/* The names that the kernel side has sent, by id, as paths of our own mount namespace. */
#pragma once

#include "bpf/bio/bio.h"
#include "core/base/hash.h"
#include "core/os/mounts.h"

struct file_name {
	char *path; /* NULL if no mount of ours shows it */

	/* Private, but for `in_fs`. */
	uint64_t id;
	uint32_t device, epoch, mounts_version;
	UT_hash_handle hh;
	char in_fs[]; /* from the root of its file system */
};

struct files {
	/* The kernel side's `name_epoch`. A name not used for two epochs is dropped. */
	volatile uint32_t *epoch;
	struct file_name *names;
	size_t bytes_added; /* in this epoch */

	int mounts_fd;
	uint32_t mounts_version;
	/* The table before is for events that have waited while their file system was unmounted. */
	struct mounts mounts, mounts_before;
	uint64_t mounts_time; /* of day, when `mounts` was read */
};

void files_init(struct files *files, volatile uint32_t *epoch);
void files_deinit(struct files *files);

/* Call it often, so that a file system is seen while it is mounted. */
void files_check_mounts(struct files *files);
/* Both take the time of day of the event. */
void files_add(struct files *files, const struct bio_name *sent, uint64_t time);
/* NULL if unknown. Valid until the next files_add(). */
const struct file_name *files_find(struct files *files, uint64_t id, uint64_t time);
