#include "symbols/unwind/user_stack.h"

struct frame user_frame_named(const struct user_frame *frame, bool lines)
{
	const struct method *method = frame->method;
	bool has_line = lines && frame->line && method->file;

	return (struct frame){
		.addr = frame->addr,
		.name = method->name,
		.object = method->file,
		.file = has_line ? method->file : NULL,
		.line = has_line ? frame->line : 0,
		.inlined = frame->inlined,
		.language = method->language,
	};
}
