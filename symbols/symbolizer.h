/* The set of open objects. It must outlive them, and the spaces made from it. */
#pragma once

#include "symbols/object.h"
#include "symbols/runtime/method.h"

struct symbolizer {
	VEC(struct object *) objects;
	struct object *by_file;
	struct object *vdso[2]; /* 64-bit and 32-bit */
	struct root *roots;
	struct path *paths;
	struct fetcher fetcher;
	struct methods methods; /* which its owner is to age */
	uint32_t last_id;
	uint64_t uses;
	time_t started;
	bool out_of_descriptors;
};

struct symbolizer *symbolizer_new(unsigned int flags);
void symbolizer_free(struct symbolizer *symbolizer);
DEFINE_CLEANUP(struct symbolizer *, symbolizer_free);

/*
 * A long run calls this now and then. Objects that nothing maps become unwanted, but for a few of
 * the latest, and are closed once nothing holds them; `closing`, unless NULL, hears of each. Until
 * then, an object and the strings of its frames stay valid. Returns whether any is still held.
 */
bool symbolizer_trim(struct symbolizer *symbolizer, void (*closing)(void *context, uint32_t id),
		     void *context);

/* A shared copy, with one reference. */
const char *symbolizer_keep_path(struct symbolizer *symbolizer, const char *path, size_t length);
/* Both take NULL. */
void path_hold(const char *path);
void path_release(const char *path);

/* A file by our own path. -ENOEXEC if it is not ELF, -ENODEV if it is not a regular file. */
int object_open(struct symbolizer *symbolizer, const char *path, struct object **object);
/* The object for a path that a stranger may have a hand in. It is named by where links lead. */
int symbolizer_open(struct symbolizer *symbolizer, struct root *root, const char *path,
		    struct object **object);
/* The object for an open file. Takes `fd`, and passes a negative one on as the error. */
int symbolizer_adopt(struct symbolizer *symbolizer, int fd, const char *path,
		     struct object **object);
/* The object that a mapping shows, if it is open and there is no need to look at the file. */
struct object *symbolizer_known(struct symbolizer *symbolizer, const struct mapping_info *info);
/* Open the file that `thread` (0 if gone) has mapped. NULL if it cannot be had, or is not ELF. */
struct object *symbolizer_open_mapped(struct symbolizer *symbolizer, pid_t thread,
				      struct root *root, const struct mapping_info *info);
struct object *symbolizer_vdso(struct symbolizer *symbolizer, pid_t pid,
			       const struct mapping_info *info);
