#include "core/out/frames.h"

const char *language_name(enum language language)
{
	static const char *const names[] = { [LANGUAGE_PYTHON] = "python",
					     [LANGUAGE_GO] = "go",
					     [LANGUAGE_JAVA] = "java",
					     [LANGUAGE_JIT] = "jit" };

	return names[language];
}

static void put_offset(struct strbuf *buf, uint64_t offset)
{
	strbuf_puts(buf, "+0x");
	strbuf_put_hex(buf, offset, 1);
}

static void put_python_source(struct strbuf *buf, const struct frame *frame, unsigned int style)
{
	if (!frame->object)
		return;
	strbuf_puts(buf, " (");
	strbuf_puts_escaped(buf, basename(frame->object));
	if (style & FRAME_LINES && frame->line) {
		strbuf_putc(buf, ':');
		strbuf_put_uint(buf, frame->line);
	}
	strbuf_putc(buf, ')');
}

void frame_put_text(struct strbuf *buf, const struct frame *frame, unsigned int style)
{
	if (style & FRAME_ADDRESS) {
		size_t column = buf->len + 17;

		if (frame_has_address(frame))
			strbuf_put_hex(buf, frame->addr, 1);
		strbuf_fill(buf, ' ', column - buf->len);
	}
	if (frame->name) {
		strbuf_puts_escaped(buf, frame->name);
		if (style & FRAME_OFFSET && !frame->inlined && !frame_is_method(frame))
			put_offset(buf, frame->offset);
	} else if (frame->object) {
		strbuf_putc(buf, '[');
		strbuf_puts_escaped(buf, basename(frame->object));
		put_offset(buf, frame->offset);
		strbuf_putc(buf, ']');
	} else {
		strbuf_puts(buf, "[unknown]");
	}
	if (frame->language == LANGUAGE_PYTHON) {
		put_python_source(buf, frame, style);
	} else if (style & FRAME_LINES && frame->file) {
		strbuf_puts(buf, " at ");
		strbuf_puts_escaped(buf, frame->file);
		strbuf_putc(buf, ':');
		strbuf_put_uint(buf, frame->line);
	}
	if (style & FRAME_LINES && frame->inlined)
		strbuf_puts(buf, " (inlined)");
}

void frame_put_json(struct json *json, const struct frame *frame, unsigned int style)
{
	json_hex_if(json, "addr", frame->addr,
		    frame_has_address(frame) && !(style & FRAME_NO_ADDRESS));
	json_string(json, "name", frame->name);
	json_uint_if(json, "offset", frame->offset,
		     (frame->name || frame->object) && !frame_is_method(frame) &&
			     !(style & FRAME_NO_OFFSET));
	json_string(json, "object", frame->object);
	json_string(json, "language", language_name(frame->language));
	if (style & FRAME_LINES) {
		json_string(json, "file", frame->file);
		json_uint_if(json, "line", frame->line, frame->file);
	}
	if (style & FRAME_LINES || frame->language == LANGUAGE_GO)
		json_bool(json, "inlined", frame->inlined);
}

void frames_put_json(struct json *json, const char *key, const framevec *frames, unsigned int style)
{
	json_open_array(json, key);
	vec_for_each(frame, frames) {
		json_open_object(json, NULL);
		frame_put_json(json, frame, style);
		json_close_object(json);
	}
	json_close_array(json);
}
