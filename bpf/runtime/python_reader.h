/*
 * Reading a thread's Python frames. This is compiled twice: for BPF and for the host. The includer
 * defines PYTHON_FUNCTION and python_read(), and takes the steps, each of which is bounded:
 *
 *	python_begin()
 *	python_next_thread()...		up to PYTHON_THREADS_MAX times, while it returns true
 *	python_next_frame()...		up to PYTHON_STEPS_MAX times, until PYTHON_DONE
 */
#pragma once

#include "bpf/runtime/python.h"

#include <stdbool.h>

#define PYTHON_INLINE static inline __attribute__((always_inline, unused))
/* Has the compiler check a bound in the register that it then uses, as the verifier needs. */
#define PYTHON_OPAQUE(variable) __asm__ volatile("" : "+r"(variable))

#define PYTHON_THREADS_MAX 8192
#define PYTHON_STEPS_MAX (2 * UNWIND_MAX_FRAMES + 2)
/* A frame's `owner`, from this value up, says that it is the loop's own. */
#define PYTHON_OWNER_ENTRY 3
/* From 3.14, these bits of a reference say how it is counted. */
#define PYTHON_REFERENCE_TAGS 3ULL

struct python_reader {
	struct python_layout layout; /* with the process's addresses */
	__u64 thread_pointer, salt, with_lines;
	__u64 takes_any_thread;

	__u64 interpreter, thread;
	__u64 innermost, frame, cframe, outer_cframe, outer_frame;
	__u64 hash; /* of the frames so far */
	__u64 head[PYTHON_HEAD_MAX / 8];
	struct python_text lines; /* the start of the latest code's table */
	struct python_code code;  /* the latest */
	struct python_stack stack;
};

enum python_step {
	PYTHON_DONE,
	PYTHON_MORE,
	PYTHON_NEW_CODE, /* more, and `code` is the latest frame's */
};

PYTHON_INLINE bool python_read(struct python_reader *reader, void *buf, __u64 size, __u64 addr);

PYTHON_INLINE __u64 python_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* 0 if it cannot be read. */
PYTHON_INLINE __u64 python_follow(struct python_reader *reader, __u64 addr)
{
	return python_read(reader, reader->head, sizeof(*reader->head), addr) ? *reader->head : 0;
}

PYTHON_INLINE bool python_load(struct python_reader *reader, __u64 addr, __u64 size)
{
	PYTHON_OPAQUE(size);
	return size <= PYTHON_HEAD_MAX && python_read(reader, reader->head, size, addr);
}

/* A member of what was loaded last, to be cut to its size. */
PYTHON_INLINE __u64 python_member(const struct python_reader *reader, __u64 offset)
{
	return reader->head[offset % PYTHON_HEAD_MAX / 8] >> offset % 8 * 8;
}

PYTHON_INLINE void python_enter_cframe(struct python_reader *reader, __u64 cframe)
{
	const struct python_offsets *at = &reader->layout.at;

	reader->cframe = cframe;
	reader->outer_cframe = python_follow(reader, cframe + at->cframe_previous);
	reader->outer_frame =
		reader->outer_cframe ?
			python_follow(reader, reader->outer_cframe + at->cframe_frame) :
			0;
}

/* Is it our thread's state, and running Python? If not, `thread` becomes the next in its list. */
PYTHON_FUNCTION int python_try_thread(struct python_reader *reader)
{
	const struct python_offsets *at;
	__u64 cframe;

	if (!reader)
		return false;
	at = &reader->layout.at;
	if (!python_load(reader, reader->thread, reader->layout.thread_size)) {
		reader->thread = 0;
		return false;
	}
	/* A pthread_t is the thread pointer or a little below it, in glibc and in musl. */
	if (reader->thread_pointer - python_member(reader, at->thread_id) <= UNWIND_PTHREAD_REACH ||
	    (UNWIND_THREAD_POINTER_LAGS && reader->takes_any_thread)) {
		__u64 next = python_member(reader, at->thread_next);

		cframe = python_member(reader, at->thread_cframe);
		reader->frame = at->thread_cframe ?
					python_follow(reader, cframe + at->cframe_frame) :
					python_member(reader, at->thread_frame);
		if (!reader->frame) {
			reader->thread = next;
			return false;
		}
		reader->innermost = reader->frame;
		if (reader->layout.linking == PYTHON_BY_CFRAME)
			python_enter_cframe(reader, cframe);
		return true;
	}
	reader->thread = python_member(reader, at->thread_next);
	return false;
}

/* The includer has set the first four members. */
PYTHON_INLINE void python_begin(struct python_reader *reader, __u64 bias)
{
	reader->layout.code_type += bias;
	reader->interpreter = python_follow(reader, reader->layout.runtime + bias +
							    reader->layout.at.runtime_interpreters);
	reader->thread = reader->frame = reader->outer_cframe = 0;
	reader->code.name.addr = reader->code.file.addr = reader->lines.addr = 0;
	reader->hash = reader->salt;
	reader->stack.count = 0;
	reader->stack.end = UNWIND_NO_PYTHON;
}

/* Returns whether the search is to go on. */
PYTHON_INLINE bool python_next_thread(struct python_reader *reader)
{
	const struct python_offsets *at = &reader->layout.at;

	if (reader->thread)
		return !python_try_thread(reader);
	if (!reader->interpreter)
		return false;
	reader->thread = python_follow(reader, reader->interpreter + at->interpreter_threads);
	reader->interpreter = python_follow(reader, reader->interpreter + at->interpreter_next);
	return true;
}

/* Given its `data` and `size`. */
PYTHON_FUNCTION int python_take_text(struct python_reader *reader, struct python_text *text)
{
	__u64 size, hash;

	if (!reader || !text)
		return false;
	size = text->size;
	PYTHON_OPAQUE(size);
	if (size > PYTHON_TEXT_MAX)
		size = PYTHON_TEXT_MAX;
	PYTHON_OPAQUE(size);
	text->words[size / 8] = 0;
	if (!python_read(reader, text->words, size, text->data))
		return false;
	hash = python_mix(reader->salt + text->width, text->size);
	for (__u64 i = 0; i < PYTHON_TEXT_MAX / 8 && i * 8 < size; i++)
		hash = python_mix(hash, text->words[i]);
	text->hash = hash;
	return true;
}

PYTHON_FUNCTION int python_take_string(struct python_reader *reader, struct python_text *text,
				       __u64 addr)
{
	const struct python_offsets *at;
	__u64 state;

	if (!reader || !text || !addr)
		return false;
	if (text->addr == addr)
		return true;
	at = &reader->layout.at;
	text->addr = 0;
	if (!python_load(reader, addr, at->string_ascii_data))
		return false;
	state = python_member(reader, at->string_state) >> reader->layout.string_kind_shift % 32;
	text->width = state & 7;
	text->size = python_member(reader, at->string_length) * text->width;
	if (!(state & 8))
		text->data = python_follow(reader, addr + at->string_data);
	else
		text->data = addr + (state & 16 ? at->string_ascii_data : at->string_data);
	if (!(1 << text->width & (1 << 1 | 1 << 2 | 1 << 4)) || !python_take_text(reader, text))
		return false;
	text->addr = addr;
	return true;
}

/* A table that cannot be read has no hash. */
PYTHON_FUNCTION int python_take_lines(struct python_reader *reader, __u64 addr)
{
	struct python_text *text;

	if (!reader || reader->lines.addr == addr)
		return 0;
	text = &reader->lines;
	text->addr = addr;
	text->data = addr + reader->layout.at.bytes_data;
	text->size = python_follow(reader, addr + reader->layout.at.bytes_length);
	if (!python_take_text(reader, text))
		text->hash = text->size = 0;
	/* Hashing the rest would take too long. */
	if (text->size > PYTHON_TEXT_MAX)
		text->hash = python_mix(text->hash, addr);
	return 0;
}

/* Give `code` the whole of its line table, for one that is new. Returns its size as an event. */
PYTHON_INLINE __u64 python_complete_code(struct python_reader *reader)
{
	__u64 size = reader->with_lines ? reader->lines.size : 0;

	PYTHON_OPAQUE(size);
	if (size > PYTHON_LINES_MAX)
		size = PYTHON_LINES_MAX;
	PYTHON_OPAQUE(size);
	reader->code.lines_size = size;
	reader->code.line_format = PYTHON_LINES_NONE;
	if (reader->with_lines && reader->lines.hash &&
	    python_read(reader, reader->code.lines, size, reader->lines.data))
		reader->code.line_format = reader->layout.line_format;
	return __builtin_offsetof(struct python_code, lines) + size;
}

/* Of the code object that is loaded. Sets the id of `code`. */
PYTHON_FUNCTION int python_take_code(struct python_reader *reader)
{
	const struct python_offsets *at;
	struct python_code *code;
	__u64 name, file, lines, id;

	if (!reader)
		return 0;
	at = &reader->layout.at;
	code = &reader->code;
	name = python_member(reader, at->code_name);
	file = python_member(reader, at->code_file);
	lines = python_member(reader, at->code_lines);
	code->first_line = python_member(reader, at->code_first_line);
	code->head.id = PYTHON_UNREADABLE_CODE;
	if (!python_take_string(reader, &code->name, name) ||
	    !python_take_string(reader, &code->file, file))
		return 0;
	id = python_mix(python_mix(code->name.hash, 0), code->file.hash);
	if (reader->with_lines) {
		python_take_lines(reader, lines);
		id = python_mix(python_mix(id, code->first_line), reader->lines.hash);
	}
	code->head.id = id | 1ULL << 63;
	return 0;
}

PYTHON_FUNCTION int python_push(struct python_reader *reader, __u64 code, __u32 position)
{
	__u64 count;

	if (!reader)
		return PYTHON_DONE;
	count = reader->stack.count;
	if (count >= UNWIND_MAX_FRAMES) {
		reader->stack.end = UNWIND_TOO_DEEP;
		return PYTHON_DONE;
	}
	reader->stack.frames[count] =
		(struct python_frame){ code, reader->layout.linking == PYTHON_BY_COUNT, position };
	reader->stack.count = count + 1;
	reader->hash = python_mix(python_mix(reader->hash, code), position);
	return code > PYTHON_UNREADABLE_CODE ? PYTHON_NEW_CODE : PYTHON_MORE;
}

/* The frames since the last anchor are run by the call whose C frame holds `addr`. */
PYTHON_INLINE int python_anchor(struct python_reader *reader, __u64 addr)
{
	struct python_frame *frames = reader->stack.frames;

	if ((!reader->stack.count ||
	     frames[(reader->stack.count - 1) % UNWIND_MAX_FRAMES].anchor) &&
	    python_push(reader, PYTHON_NO_CODE, 0) == PYTHON_DONE)
		return PYTHON_DONE;
	frames[(reader->stack.count - 1) % UNWIND_MAX_FRAMES].anchor = addr | 1;
	reader->hash = python_mix(reader->hash, 0);
	return PYTHON_MORE;
}

/* With the code object loaded. `instruction` and `copy` are the frame's. */
PYTHON_INLINE __u32 python_position(struct python_reader *reader, __u64 code, __u64 instruction,
				    __u32 copy)
{
	const struct python_offsets *at = &reader->layout.at;
	__u64 start = code + at->code_instructions;
	__s32 position;

	/* Without the GIL, threads run their own copies of the instructions. */
	if (at->frame_copy && copy) {
		start = python_follow(reader,
				      python_member(reader, at->code_copies) + 8 + copy * 8ULL);
		python_load(reader, code, reader->layout.code_size);
	}
	if (at->code_instructions)
		position = instruction - start;
	else
		position = instruction << (reader->layout.line_format == PYTHON_LINES_3_10);
	/* A frame that has yet to start is one instruction before its first. */
	return position < 0 && position >= -2 ? 0 : position;
}

/* Returns an enum python_step. */
PYTHON_FUNCTION int python_next_frame(struct python_reader *reader)
{
	const struct python_offsets *at;
	__u64 frame, code, instruction;
	__u32 copy, position = 0;

	if (!reader)
		return PYTHON_DONE;
	at = &reader->layout.at;
	frame = reader->frame;
	if (reader->outer_cframe && frame == reader->outer_frame) {
		frame = reader->cframe;
		python_enter_cframe(reader, reader->outer_cframe);
		return python_anchor(reader, frame);
	}
	if (!frame) {
		reader->stack.end = UNWIND_COMPLETE;
		return PYTHON_DONE;
	}
	if (!python_load(reader, frame, reader->layout.frame_size))
		return PYTHON_DONE;
	reader->frame = python_member(reader, at->frame_previous);
	/* A frame may become the current one just before its links are set. */
	if (reader->frame == reader->innermost)
		return PYTHON_DONE;
	if (at->frame_owner && (__u8)python_member(reader, at->frame_owner) >= PYTHON_OWNER_ENTRY)
		return python_anchor(reader, frame);

	code = python_member(reader, at->frame_code) & ~PYTHON_REFERENCE_TAGS;
	instruction = python_member(reader, at->frame_instruction);
	copy = python_member(reader, at->frame_copy);
	if (!python_load(reader, code, reader->layout.code_size) ||
	    python_member(reader, at->object_type) != reader->layout.code_type)
		return PYTHON_DONE;
	/* From 3.13, a frame of the interpreter's own checks what __init__ has returned. */
	if (at->frame_owner && !(__u32)python_member(reader, at->code_first_line) &&
	    python_member(reader, at->code_name) == python_member(reader, at->code_file))
		return PYTHON_MORE;
	if (reader->with_lines)
		position = python_position(reader, code, instruction, copy);
	python_take_code(reader);
	return python_push(reader, reader->code.head.id, position);
}
