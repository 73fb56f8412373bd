#include "symbols/runtime/hotspot/methods.h"

#include "symbols/runtime/hotspot/numbers.h"

#include <string.h>

/* A class file has no room for more than 65535 entries. Real tables are far smaller. */
#define LINE_BYTES_MAX (64 << 10)
#define LONG_ENTRY 0xff

/* Java writes a character beyond 16 bits as two surrogates, of three bytes each. */
static void join_surrogates(char *text)
{
	unsigned char *in = (unsigned char *)text, *out = in;

	for (size_t left = strlen(text); left;) {
		uint32_t code;

		if (left < 6 || in[0] != 0xed || in[1] >> 4 != 0xa || in[3] != 0xed ||
		    in[4] >> 4 != 0xb) {
			*out++ = *in++;
			left--;
			continue;
		}
		code = 0x10000 +
		       ((in[1] & 15) << 16 | (in[2] & 63) << 10 | (in[4] & 15) << 6 | (in[5] & 63));
		*out++ = 0xf0 | code >> 18;
		for (int shift = 12; shift >= 0; shift -= 6)
			*out++ = 0x80 | (code >> shift & 63);
		in += 6;
		left -= 6;
	}
	*out = '\0';
}

static char *read_symbol(struct mem *mem, const struct hotspot_structs *at, uint64_t symbol)
{
	size_t length = peek_bytes(mem, symbol + at->symbol_length, 2);
	_cleanup_(freep) char *text = xcalloc(length + 1, 1);

	if (!length || mem_read(mem, symbol + at->symbol_body, text, length) ||
	    strlen(text) != length)
		return NULL;
	join_surrogates(text);
	return TAKE_PTR(text);
}

static char *read_constant(struct mem *mem, const struct hotspot_structs *at, uint64_t pool,
			   uint64_t index)
{
	if (!index || index >= peek_bytes(mem, pool + at->pool_length, 4))
		return NULL;
	return read_symbol(mem, at,
			   peek(mem, pool + at->walk.sizeof_pool + index * sizeof(uint64_t)));
}

/* As Class.getName() has it: with dots, and a slash before the address of a hidden class. */
static void spell_class(char *name)
{
	char *suffix = strrchr(name, '+');

	for (char *slash = name; (slash = strchr(slash, '/'));)
		*slash = '.';
	if (suffix && !strncmp(suffix, "+0x", 3))
		*suffix = '/';
}

static int compare_lines(const void *left, const void *right)
{
	const struct method_line *a = left, *b = right;

	return COMPARE(a->position, b->position) ?: COMPARE(b->line, a->line);
}

/* The table follows the bytecodes. Most entries are a byte: steps of the index, and of the line. */
static bool read_lines(struct mem *mem, const struct hotspot_structs *at, uint64_t constant,
		       struct method *method)
{
	uint64_t start =
		at->walk.sizeof_const + peek_bytes(mem, constant + at->walk.const_code_size, 2);
	uint64_t end = peek_bytes(mem, constant + at->const_size, 4) * sizeof(uint64_t);
	size_t size = MIN(end - MIN(start, end), LINE_BYTES_MAX);
	_cleanup_(freep) uint8_t *bytes = xmalloc(size + 1);
	struct numbers numbers = { bytes, size, .excluded = at->excluded_bytes };
	struct method_line entry = {};

	if (mem_read(mem, constant + start, bytes, size))
		return false;
	for (uint8_t byte; (byte = numbers_byte(&numbers));) {
		entry.position += byte == LONG_ENTRY ? numbers_signed(&numbers) : byte / 8U;
		entry.line += byte == LONG_ENTRY ? numbers_signed(&numbers) : byte % 8U;
		vec_push(&method->lines, entry);
	}
	if (numbers.overrun)
		method->lines.count = 0;
	vec_sort(&method->lines, compare_lines);
	return true;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	while (text && *text)
		hash = hash_mix(hash, (uint8_t)*text++);
	return hash_mix(hash, 0);
}

static struct method *identify(struct method *method)
{
	method->language = LANGUAGE_JAVA;
	method->id = mix_text(mix_text(LANGUAGE_JAVA, method->name), method->file);
	vec_for_each(entry, &method->lines)
		method->id = hash_mix(method->id, (uint64_t)entry->position << 32 | entry->line);
	return method;
}

struct method *hotspot_read_method(struct hotspot_reader *reader,
				   const struct hotspot_structs *structs, uint64_t addr)
{
	struct mem *mem = reader->mem;
	uint64_t constant = peek(mem, addr + structs->walk.method_const);
	uint64_t pool = peek(mem, constant + structs->walk.const_pool);
	_cleanup_(freep) char *class =
		read_symbol(mem, structs, hotspot_class_name(&reader->vm, pool));
	_cleanup_(freep) char *name = read_constant(
		mem, structs, pool, peek_bytes(mem, constant + structs->walk.const_name, 2));
	struct method *method;

	if (!class || !name)
		return NULL;
	spell_class(class);
	method = xnew(struct method);
	method->name = xasprintf("%s.%s", class, name);
	method->file =
		read_constant(mem, structs, pool, peek_bytes(mem, pool + structs->pool_source, 2));
	if (peek_bytes(mem, constant + structs->const_flags, 2) & structs->flag_has_lines &&
	    !read_lines(mem, structs, constant, method)) {
		method_free(method);
		return NULL;
	}
	return identify(method);
}

struct method *hotspot_stub_method(char *name)
{
	struct method *method = xnew(struct method);

	method->name = name;
	return identify(method);
}
