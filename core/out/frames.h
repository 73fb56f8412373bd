/* A stack frame, as text and as JSON. */
#pragma once

#include "core/out/json.h"
#include "symbols/frame.h"

enum frame_style {
	FRAME_ADDRESS = 1 << 0, /* lead with the address */
	FRAME_OFFSET = 1 << 1,	/* name+0x1c */
	FRAME_LINES = 1 << 2,	/* source file and line, and whether it was inlined */
	/* In JSON, null for what a frame that was read from text may lack. */
	FRAME_NO_ADDRESS = 1 << 3,
	FRAME_NO_OFFSET = 1 << 4,
};

/* "python", "go", "java" or "jit"; NULL for native code. */
const char *language_name(enum language language);
/*
 * The escaped name, which for Python is "handle (service.py)"; without one, "[object+0xoffset]" or
 * "[unknown]". No newline.
 */
void frame_put_text(struct strbuf *buf, const struct frame *frame, unsigned int style);
/* The members of a frame, into an object that the caller opens and may add to. */
void frame_put_json(struct json *json, const struct frame *frame, unsigned int style);
/* An array of frames. */
void frames_put_json(struct json *json, const char *key, const framevec *frames,
		     unsigned int style);
