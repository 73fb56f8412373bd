/* A code address with whatever is known of it. The strings belong to whoever resolved it. */
#pragma once

#include "core/base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct location;
struct file_segment;

enum language {
	LANGUAGE_NATIVE,
	LANGUAGE_PYTHON, /* its `object` is the source file, and it has no address or offset */
	LANGUAGE_GO,
	LANGUAGE_JAVA, /* likewise, but for an address in the code that the JVM has generated */
	LANGUAGE_JIT,  /* named by a perf map */
};

struct frame {
	uint64_t addr;
	const char *name;	/* NULL if no symbol covers the address */
	uint64_t offset;	/* into the symbol or, if there is none, into the object */
	const char *object;	/* a file, a module or "kernel"; NULL if unknown */
	uint64_t object_offset; /* of a user frame: where the address lies in that file */
	const struct file_segment *segment; /* the part of that file; NULL if unknown */
	const char *file;		    /* with --lines; NULL if unknown */
	unsigned int line;
	bool inlined; /* this function was inlined into the next frame, at the same address */
	enum language language;
	/* Only on the way to a profile: code of a JIT, to be named later. */
	struct location *pending;
};

typedef VEC(struct frame) framevec;

/* Does it stand for source code that a runtime runs, and not for a place in machine code? */
static inline bool frame_is_method(const struct frame *frame)
{
	return frame->language == LANGUAGE_PYTHON || frame->language == LANGUAGE_JAVA;
}

static inline bool frame_has_address(const struct frame *frame)
{
	return frame->language != LANGUAGE_PYTHON && (frame->addr || !frame_is_method(frame));
}
