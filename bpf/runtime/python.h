/* Where CPython keeps its frames, and what a walk makes of them. */
#pragma once

#include "bpf/runtime/event.h"
#include "bpf/unwind/rule.h"

/* How Python's frames are tied to the calls of the interpreter's loop that run them. */
enum python_linking {
	PYTHON_BY_COUNT,  /* up to 3.10: each has a call of its own */
	PYTHON_BY_CFRAME, /* 3.11: each call has a _PyCFrame, which names its innermost frame */
	PYTHON_BY_ENTRY,  /* each call begins with a frame that lies on the C stack */
};

enum python_line_format {
	PYTHON_LINES_NONE,
	PYTHON_LINES_LNOTAB,
	PYTHON_LINES_3_10,
	PYTHON_LINES_LOCATIONS,
};

/* Each in the structure that its name begins with. Where a version may lack one, 0 says so. */
struct python_offsets {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_frame, thread_cframe;
	__u16 cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_instruction, frame_owner, frame_copy;
	__u16 object_type;
	__u16 code_name, code_file, code_first_line, code_lines, code_instructions, code_copies;
	__u16 string_length, string_state, string_ascii_data, string_data;
	__u16 bytes_length, bytes_data;
};

/* The most that is read of a structure. */
#define PYTHON_HEAD_MAX 256

struct python_layout {
	__u64 runtime, code_type; /* addresses */
	struct python_offsets at;
	/* Reading more than is needed could reach a page that is not there. */
	__u16 thread_size, frame_size, code_size;
	__u8 linking, line_format;
	__u8 string_kind_shift; /* its `compact` and `ascii` bits follow */
};

/* In bytes. What lies beyond is cut off. */
#define PYTHON_TEXT_MAX 1024
#define PYTHON_LINES_MAX (16 << 10)

/* A str or a bytes object. */
struct python_text {
	__u64 addr, data, hash;
	__u32 size;  /* of all of it, in bytes */
	__u32 width; /* of a character */
	__u64 words[PYTHON_TEXT_MAX / 8 + 1];
};

/* A code object. Its id comes from its contents, since its address may soon be another's. */
struct python_code {
	struct runtime_event head;
	struct python_text name, file;
	__s32 first_line;
	__u16 line_format, lines_size;
	__u8 lines[PYTHON_LINES_MAX];
};

/* Ids that no code has. */
#define PYTHON_NO_CODE 0 /* the call of the loop has no frame just now */
#define PYTHON_UNREADABLE_CODE 1

struct python_frame {
	__u64 code;
	/*
	 * Nonzero in the outermost of the frames that one call of the loop runs. Unless they are
	 * linked by count, it is the low half of an address in that call's C frame.
	 */
	__u32 anchor;
	__u32 position; /* in bytes of instructions */
};

struct python_stack {
	struct runtime_event head;
	__u32 end, count;
	struct python_frame frames[UNWIND_MAX_FRAMES]; /* innermost first */
};
