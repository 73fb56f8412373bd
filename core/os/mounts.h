/* From a path within a file system to the path at which we can see it. An inode knows no mount. */
#pragma once

#include "core/base/strbuf.h"
#include "core/base/vec.h"

struct mount {
	uint64_t id, parent;
	uint32_t device;
	/* The folder of the file system, and where it is mounted. The top is "", not "/". */
	const char *root, *point;
};

/* Zero is empty. */
struct mounts {
	struct strbuf text; /* what the mounts point into */
	VEC(struct mount) list;
};

/* Take in `text`, which the caller has filled from a mountinfo file. Bad lines are left out. */
void mounts_parse(struct mounts *mounts);
void mounts_deinit(struct mounts *mounts);

bool mounts_have(const struct mounts *mounts, uint32_t device);
/* A path that leads to the file, to be freed; NULL if none does. */
char *mounts_locate(const struct mounts *mounts, uint32_t device, const char *path);
