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
	PYTHON_LINES_LNOTAB,
	PYTHON_LINES_3_10,
	PYTHON_LINES_LOCATIONS,
};

/* No field that may be absent is the first of its structure, so 0 means that it is. */
struct python_layout {
	__u64 interpreters; /* the address of the first one's pointer */
	__u64 code_type;
	__u8 linking, line_format;
	__u16 object_type, object_size;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_frame; /* or its _PyCFrame, if there are such */
	__u16 cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_instruction, frame_owner;
	__u16 code_name, code_file, code_first_line, code_lines, code_instructions;
	__u16 string_length, string_state, string_ascii, string_compact, string_kind_shift;
	__u16 bytes_data;
};

/* So much of the start of each structure is read at once. */
#define PYTHON_HEAD_SIZE 256
/* In bytes. What lies beyond is cut off. */
#define PYTHON_TEXT_MAX 1024
#define PYTHON_LINES_MAX (32 << 10)

struct python_text {
	__u32 size;	 /* in bytes */
	__u16 character; /* likewise: 1, 2 or 4 */
	__u16 is_cut;
	__u64 words[PYTHON_TEXT_MAX / 8 + 1];
};

/* A code object. Its id comes from its contents, since its address may soon be another's. */
struct python_code {
	struct runtime_event head;
	struct python_text name, file;
	__s32 first_line;
	__u16 line_format, lines_size;
	__u8 lines[];
};

/* In `anchor`, where the layout is PYTHON_BY_COUNT. */
#define PYTHON_SOME_CALL 1

struct python_frame {
	__u64 code;
	/* In the outermost of the frames that one call runs: an address in that call's C frame. */
	__u64 anchor;
	__s64 position; /* as the line table counts; negative if unknown */
};

struct python_stack {
	struct runtime_event head;
	__u32 end, count;
	struct python_frame frames[UNWIND_MAX_FRAMES]; /* innermost first */
};
