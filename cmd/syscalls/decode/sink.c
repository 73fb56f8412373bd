/* Groups, separators and numbers, in text and in JSON. */
#include "cmd/syscalls/decode/sink.h"
#include "core/base/alloc.h"
#include "core/base/strbuf.h"
#include "core/out/json.h"

enum level_state {
	HAS_ITEM = 1 << 0,
	AWAITS_VALUE = 1 << 1, /* the separator and the key are out */
	WAS_CUT = 1 << 2,      /* in JSON, the current member's KEY_truncated is to come */
	LACKS_MEMBERS = 1 << 3,
};

static const struct punctuation {
	char open[5], separator[3], close[4];
} punctuation[] = {
	[GROUP_STRUCT] = { "{", ", ", "}" },	 [GROUP_CALL] = { "(", ", ", ")" },
	[GROUP_LIST] = { "[", ", ", "]" },	 [GROUP_BARE] = { "", ", ", "" },
	[GROUP_NOTE] = { " (", ", ", ")" },	 [GROUP_ARRAY] = { "[", ", ", "]" },
	[GROUP_SET] = { "[", " ", "]" },	 [GROUP_FLAGS] = { "", "|", "" },
	[GROUP_REF] = { "[", ", ", "]" },	 [GROUP_TEXT] = { "", "", "" },
	[GROUP_COMMENT] = { " /* ", "", " */" },
};

/* For the few bytes of punctuation, a loop beats strlen() and memcpy(). */
static inline void put_short(struct strbuf *out, const char *text)
{
	char *to = strbuf_reserve(out, 8);

	while (*text)
		*to++ = *text++;
	out->len = to - out->data;
}

static struct sink_level *top(struct decoder *d)
{
	return &d->levels[d->depth];
}

static bool is_object(const struct sink_level *level)
{
	return level->group <= GROUP_NOTE;
}

static void put_json_key(struct strbuf *out, const char *key, const char *suffix)
{
	strbuf_putc(out, '"');
	strbuf_puts(out, key ?: "value");
	strbuf_puts(out, suffix);
	put_short(out, "\":");
}

static void end_json_item(struct decoder *d, struct sink_level *level)
{
	if (level->state & AWAITS_VALUE)
		put_short(d->out, "null");
	if (level->state & WAS_CUT) {
		strbuf_putc(d->out, ',');
		put_json_key(d->out, level->key, "_truncated");
		put_short(d->out, "true");
	}
	level->state &= ~(AWAITS_VALUE | WAS_CUT);
}

static void start_json_item(struct decoder *d, const char *key, const char *suffix)
{
	struct sink_level *level = top(d);

	end_json_item(d, level);
	if (level->state & HAS_ITEM)
		strbuf_putc(d->out, ',');
	if (is_object(level))
		put_json_key(d->out, key, suffix);
	level->key = key;
	level->state |= HAS_ITEM | AWAITS_VALUE;
}

static inline void start_item(struct decoder *d, const char *key, bool label)
{
	struct sink_level *level = top(d);

	if (d->json) {
		start_json_item(d, key, "");
		return;
	}
	if (level->state & HAS_ITEM)
		put_short(d->out, punctuation[level->group].separator);
	if (key && (label || level->group == GROUP_STRUCT)) {
		strbuf_puts(d->out, key);
		strbuf_putc(d->out, '=');
	}
	level->state = HAS_ITEM | AWAITS_VALUE;
}

struct decoder *member(struct decoder *d, const char *key)
{
	start_item(d, key, false);
	return d;
}

struct decoder *labelled(struct decoder *d, const char *key)
{
	start_item(d, key, true);
	return d;
}

struct decoder *element(struct decoder *d)
{
	if (!(top(d)->state & AWAITS_VALUE))
		start_item(d, NULL, false);
	return d;
}

struct decoder *unlabelled(struct decoder *d, const char *key)
{
	return d->json ? member(d, key) : element(d);
}

struct strbuf *sink_value(struct decoder *d)
{
	element(d);
	top(d)->state &= ~AWAITS_VALUE;
	return d->out;
}

struct decoder *put_arrow(struct decoder *d)
{
	if (d->json) {
		start_json_item(d, top(d)->key, "_out");
	} else {
		put_short(d->out, " => ");
		top(d)->state |= AWAITS_VALUE;
	}
	return d;
}

void put_change(struct decoder *d, uint64_t before, uint64_t after)
{
	if (before != after)
		put_uint(put_arrow(d), after);
}

void sink_mark_cut(struct decoder *d)
{
	for (int depth = d->depth; d->json && depth >= 0; depth--) {
		if (is_object(&d->levels[depth]) && d->levels[depth].state & HAS_ITEM) {
			d->levels[depth].state |= WAS_CUT;
			return;
		}
	}
}

void put_more(struct decoder *d)
{
	if (d->json)
		top(d)->state |= LACKS_MEMBERS;
	else
		put_short(sink_value(d), "...");
}

static void push(struct decoder *d, enum group group)
{
	if (++d->depth == SINK_DEPTH)
		abort();
	*top(d) = (struct sink_level){
		.start = d->out->len,
		.group = group,
		.outer_constants = d->constants,
		.outer_json = d->json,
	};
}

static void open_json(struct decoder *d, enum group group)
{
	if (group == GROUP_REF) {
		top(d)->unseen++;
		return;
	}
	if (group == GROUP_NOTE)
		member(d, "detail");
	if (group != GROUP_COMMENT)
		sink_value(d);
	push(d, group);
	if (group >= GROUP_TEXT)
		d->json = false;
	else
		strbuf_putc(d->out, is_object(top(d)) ? '{' : '[');
}

void put_open(struct decoder *d, enum group group)
{
	if (group == GROUP_FLAGS && top(d)->group == GROUP_FLAGS) {
		top(d)->unseen++;
	} else if (d->json) {
		open_json(d, group);
	} else {
		if (group != GROUP_COMMENT && group != GROUP_NOTE)
			sink_value(d);
		push(d, group);
		put_short(d->out, punctuation[group].open);
	}
}

/* Turn the text that ends the buffer into a JSON string. */
static void quote_json_from(struct strbuf *out, size_t start)
{
	size_t size = out->len - start;
	_cleanup_(freep) char *text = xstrndup(size ? out->data + start : "", size);

	out->len = start;
	json_put_quoted(out, text, strlen(text));
}

void put_close(struct decoder *d)
{
	struct sink_level *level = top(d);

	if (level->unseen) {
		level->unseen--;
		return;
	}
	if (level->group == GROUP_NOTE && !level->state && !level->outer_json) {
		d->out->len = level->start;
	} else if (!level->outer_json) {
		put_short(d->out, level->in_comment ? " */" : punctuation[level->group].close);
	} else if (level->group == GROUP_COMMENT) {
		d->out->len = level->start;
	} else if (level->group == GROUP_TEXT) {
		quote_json_from(d->out, level->start);
	} else {
		end_json_item(d, level);
		strbuf_putc(d->out, is_object(level) ? '}' : ']');
	}
	d->json = level->outer_json;
	d->constants = level->outer_constants;
	d->depth--;
	if (level->state & LACKS_MEMBERS)
		sink_mark_cut(d);
}

bool put_symbolic(struct decoder *d, enum group group, uint64_t value, enum format format)
{
	if (likely(d->constants == CONST_ABBREV)) {
		put_open(d, group);
		return true;
	}
	put_number(d, format, value);
	if (d->constants == CONST_RAW)
		return false;
	push(d, group);
	put_short(d->out, " /* ");
	top(d)->in_comment = true;
	d->constants = CONST_ABBREV;
	return true;
}

void sink_start(struct decoder *d, struct strbuf *out, enum group group)
{
	d->out = out;
	d->json = d->options->json;
	d->constants = d->options->constants;
	if (d->json && d->constants == CONST_VERBOSE)
		d->constants = CONST_ABBREV;
	d->depth = 0;
	d->levels[0] = (struct sink_level){ .group = group };
}

void sink_follow(struct decoder *d)
{
	top(d)->state |= HAS_ITEM;
}

void sink_finish(struct decoder *d)
{
	while (d->depth || top(d)->unseen)
		put_close(d);
	if (d->json)
		end_json_item(d, top(d));
}

void put_int(struct decoder *d, int64_t value)
{
	strbuf_put_int(sink_value(d), value);
}

void put_uint(struct decoder *d, uint64_t value)
{
	strbuf_put_uint(sink_value(d), value);
}

static void put_hex_padded(struct decoder *d, uint64_t value, unsigned int digits)
{
	if (d->json) {
		put_uint(d, value);
		return;
	}
	put_short(sink_value(d), "0x");
	strbuf_put_hex(d->out, value, digits);
}

void put_hex(struct decoder *d, uint64_t value)
{
	if (value)
		put_hex_padded(d, value, 1);
	else
		strbuf_putc(sink_value(d), '0');
}

void put_mask(struct decoder *d, uint64_t mask, unsigned int width)
{
	if (mask || d->json)
		put_hex_padded(d, mask, width - 2);
	else
		put_word(d, &"0000000000000000"[16 - width]);
}

void put_octal(struct decoder *d, uint64_t value)
{
	char digits[24];
	size_t at = sizeof(digits);

	if (d->json) {
		put_uint(d, value);
		return;
	}
	for (; value || at > sizeof(digits) - 2; value >>= 3)
		digits[--at] = '0' + (value & 7);
	digits[--at] = '0';
	strbuf_put(sink_value(d), digits + at, sizeof(digits) - at);
}

void put_addr(struct decoder *d, uint64_t addr)
{
	if (!addr)
		put_short(sink_value(d), d->json ? "null" : "NULL");
	else if (d->json)
		json_hex(&(struct json){ sink_value(d) }, NULL, addr);
	else
		put_hex_padded(d, addr, 1);
}

void put_number(struct decoder *d, enum format format, uint64_t value)
{
	static void (*const put[])(struct decoder *, uint64_t) = {
		[FORMAT_UNSIGNED] = put_uint,
		[FORMAT_HEX] = put_hex,
		[FORMAT_OCTAL] = put_octal,
		[FORMAT_ADDRESS] = put_addr,
	};

	if (format == FORMAT_SIGNED)
		put_int(d, value);
	else
		put[format](d, value);
}

void put_unread(struct decoder *d, uint64_t addr, int err)
{
	if (!addr || !d->json) {
		put_addr(d, addr);
		if (addr && err == -ENODATA)
			put_comment(d, "not captured");
		return;
	}
	put_open(d, GROUP_STRUCT);
	put_addr(member(d, "addr"), addr);
	if (err == -ENODATA)
		put_short(sink_value(member(d, "captured")), "false");
	put_close(d);
}

void put_more_unread(struct decoder *d, uint64_t addr, int err)
{
	put_more(d);
	put_open(d, GROUP_COMMENT);
	put_addr(d, addr);
	if (err == -ENODATA)
		put_raw(d, ", not captured");
	put_close(d);
}

void put_word(struct decoder *d, const char *word)
{
	if (d->json)
		json_string(&(struct json){ sink_value(d) }, NULL, word);
	else
		strbuf_puts(sink_value(d), word);
}

void put_raw(struct decoder *d, const char *text)
{
	if (!d->json)
		strbuf_puts(d->out, text);
}

void put_rawf(struct decoder *d, const char *format, ...)
{
	va_list args;

	if (d->json)
		return;
	va_start(args, format);
	strbuf_vprintf(d->out, format, args);
	va_end(args);
}

void put_comment(struct decoder *d, const char *text)
{
	if (d->json || !text)
		return;
	put_short(d->out, " /* ");
	strbuf_puts(d->out, text);
	put_short(d->out, " */");
}
