/* Pasted text, checked without code and against a tiny kernel. */
#include "cmd/bt/paste/paste.h"
#include "cmd/bt/paste/place.h"
#include "test/fuzz/fuzz_kernel.h"

#include <assert.h>

static int take(void *context, struct passage *passage)
{
	_cleanup_(backtrace_deinit) struct backtrace trace = {};

	if (!passage->is_trace)
		return 0;
	if (context)
		paste_fit(context, passage);
	paste_check(context, passage, true, &trace);
	vec_for_each(line, &passage->lines) {
		assert(line->number_at <= line->number_end &&
		       line->number_end <= strlen(line->text));
		assert(line->marker_end <= strlen(line->text) && line->frame <= trace.frames.count);
		/* What the kernel was sure of is never dropped. */
		assert(line->verdict != VERDICT_DROP || line->is_guess || passage->from_crash);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Each function pushes, calls the next one, calls through a register, pops and returns. */
	static const uint8_t function[FUZZ_FUNCTION_SIZE] = { 0x53, 0xe8, 26,	0,    0,
							      0,    0xff, 0xd0, 0x5b, 0xc3 };
	uint8_t code[8][FUZZ_FUNCTION_SIZE];
	struct flat_mem flat = FLAT_MEM(FUZZ_TEXT, code, sizeof(code));
	struct kernel kernel;

	for (size_t i = 0; i < ARRAY_SIZE(code); i++)
		memcpy(code[i], function, sizeof(function));
	fuzz_kernel_init(&kernel, &flat.mem, ORC_FORMAT_NONE);
	for (int with_code = 0; with_code < 2; with_code++) {
		_cleanup_(paste_deinit) struct paste paste = { take, with_code ? &kernel : NULL };

		if (!paste_feed(&paste, (const char *)data, size))
			paste_finish(&paste);
	}
	kernel_deinit(&kernel);
	return 0;
}
