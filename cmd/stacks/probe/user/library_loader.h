/* Where the dynamic loader would find a library, worked out without running anything. */
#pragma once

#include "core/base/near.h"
#include "symbols/symbolizer.h"

typedef VEC(struct object *) objectvec;

struct library_search {
	struct symbolizer *symbolizer;
	const char *name; /* "c", "libc" or "libc.so.6"; NULL for all, with `needed_only` */
	objectvec *found;
	strvec *seen; /* gets the short name of every library that was passed over; may be NULL */

	/* Whose loader it is. Each may be NULL. */
	struct root *root;
	struct object *program;
	const char *library_path, *preload;
	bool needed_only; /* do not look where dlopen() would */
};

struct library_identity {
	struct stat status;
	bool on_overlay;
};

struct library_identity library_identify(const struct object *object);
/* Would a probe in one be a probe in the other? */
bool library_is_same(const struct library_identity *one, const struct library_identity *other);

/* Does `name` stand for the library or program with this file name? */
bool library_name_matches(const char *name, const char *file);
/* Note a file that was passed over. */
void library_seen(const struct library_search *search, const char *file);
/* Add an object to those found, once. */
void library_add(const struct library_search *search, struct object *object);
/* Open a path under the search's root, and name the object by where the links lead. */
int library_open(const struct library_search *search, const char *path, struct object **object);

/* Among what the program needs; else wherever its dlopen() would look. */
void library_ask_loader(const struct library_search *search);
