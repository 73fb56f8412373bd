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

static void read_text(const uint8_t *data, size_t size, struct kernel *kernel)
{
	_cleanup_(paste_deinit) struct paste paste = { take, kernel };

	if (!paste_feed(&paste, (const char *)data, size))
		paste_finish(&paste);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* Each function pushes, calls the next one, calls through a register, pops and returns. */
	static const struct {
		unsigned int machine;
		char function[FUZZ_FUNCTION_SIZE];
	} kernels[] = {
		{ EM_X86_64, "\x53\xe8\x1a\0\0\0\xff\xd0\x5b\xc3" },
		{ EM_AARCH64, "\xfd\x7b\xbe\xa9\xfd\x03\0\x91\x06\0\0\x94\x20\0\x3f\xd6"
			      "\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6" },
	};
	uint8_t code[8][FUZZ_FUNCTION_SIZE];
	struct flat_mem flat = FLAT_MEM(FUZZ_TEXT, code, sizeof(code));
	struct kernel kernel;

	read_text(data, size, NULL);
	for (size_t k = 0; k < ARRAY_SIZE(kernels); k++) {
		for (size_t i = 0; i < ARRAY_SIZE(code); i++)
			memcpy(code[i], kernels[k].function, FUZZ_FUNCTION_SIZE);
		fuzz_kernel_init(&kernel, &flat.mem, kernels[k].machine, ORC_FORMAT_NONE);
		read_text(data, size, &kernel);
		kernel_deinit(&kernel);
	}
	return 0;
}
