/*
 * A name is a length and that many bytes, each of which stands for one of 256 tokens; its first
 * letter is the symbol's type. The parts lie in one of two orders:
 *
 *	before 6.4	offsets relative_base num_syms names markers [seqs] token_table token_index
 *	since		num_syms names markers token_table token_index offsets [relative_base]
 */
#include "symbols/kernel/kallsyms_packed.h"

#include "core/base/alloc.h"

#include <string.h>

#define TOKENS 256
#define TOKEN_TABLE_MAX (64 << 10)
#define SYMBOLS_MAX (4 << 20)
#define NAMES_MAX (64 << 20)
#define NAME_MAX_LEN 512
#define NAMES_PER_MARKER 256

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* Zero if it is not all there. */
static uint64_t number_at(struct bytes bytes, size_t at, size_t width)
{
	uint64_t value = 0;

	if (at <= bytes.size && width <= bytes.size - at)
		memcpy(&value, bytes.data + at, width);
	return value;
}

/* Step over a name's length, which takes two bytes from 128 up. Returns 0 if it is not valid. */
static size_t take_length(struct bytes names, size_t *at)
{
	size_t length = *at < names.size ? names.data[(*at)++] : 0;

	if (length & 0x80)
		length = (length & 0x7f) | number_at(names, (*at)++, 1) << 7;
	return *at + length <= names.size ? length : 0;
}

struct addresses {
	struct bytes offsets;
	uint64_t offsets_addr, base;
};

static uint64_t address_of(const struct addresses *all, size_t index)
{
	int32_t offset = number_at(all->offsets, index * 4, 4);
	int32_t last = number_at(all->offsets, all->offsets.size - 4, 4);

	if (!all->base)
		return all->offsets_addr + index * 4 + offset;
	if (last >= 0)
		return all->base + (uint32_t)offset;
	/* Until 6.15 a positive offset was a per-CPU address, and the others counted down. */
	return offset >= 0 ? (uint64_t)offset : all->base - 1 - offset;
}

/* A copy of what can be read of a range, padded with NULs. The caller frees it. */
static struct bytes read_part(struct mem *mem, uint64_t addr, size_t size)
{
	uint8_t *data = xcalloc(1, size + 16);
	ssize_t got = mem->read(mem, addr, data, size);

	return (struct bytes){ data, MAX(got, 0) };
}

static void bytes_free(struct bytes *bytes)
{
	free((void *)bytes->data);
}

static int add_names(struct kallsyms *table, struct bytes names, struct bytes tokens,
		     const uint16_t *index, const struct addresses *addresses)
{
	size_t lengths[TOKENS], at = 0;

	for (size_t i = 0; i < TOKENS; i++) {
		if (index[i] >= tokens.size)
			return -EBADMSG;
		lengths[i] = strnlen((const char *)tokens.data + index[i], NAME_MAX_LEN);
	}
	for (size_t i = 0; i < addresses->offsets.size / 4; i++) {
		size_t length = take_length(names, &at), used = 0;
		uint64_t addr = address_of(addresses, i);
		char name[2 * NAME_MAX_LEN + 16];

		if (!length)
			return -EBADMSG;
		for (size_t k = 0; k < length && used <= NAME_MAX_LEN; k++) {
			uint8_t token = names.data[at + k];

			/* Nearly all tokens are short, and a copy of fixed size is no call. */
			if (likely(lengths[token] <= 16))
				memcpy(name + used, tokens.data + index[token], 16);
			else
				memcpy(name + used, tokens.data + index[token], lengths[token]);
			used += lengths[token];
		}
		at += length;
		name[used] = '\0';
		if (used > 1)
			kallsyms_add(table, addr, name[0], name + 1, NULL);
	}
	return 0;
}

int kallsyms_add_packed(struct kallsyms *table, struct mem *mem,
			const struct kallsyms_layout *layout)
{
	_cleanup_(bytes_free) struct bytes names = {}, tokens = {}, offsets = {};
	struct addresses addresses = { .offsets_addr = layout->offsets, .base = layout->base };
	uint16_t index[TOKENS];
	uint32_t count = 0;
	int err = mem_read(mem, layout->num_syms, &count, sizeof(count)) ?:
			  mem_read(mem, layout->token_index, index, sizeof(index));

	if (!err && layout->relative_base && !layout->base)
		err = mem_read(mem, layout->relative_base, &addresses.base, sizeof(addresses.base));
	if (err)
		return err;
	if (!count || count > SYMBOLS_MAX)
		return -EBADMSG;
	names = read_part(mem, layout->names, MIN(layout->token_table - layout->names, NAMES_MAX));
	tokens = read_part(mem, layout->token_table,
			   MIN(layout->token_index - layout->token_table, TOKEN_TABLE_MAX));
	offsets = read_part(mem, layout->offsets, count * 4UL);
	if (offsets.size != count * 4UL)
		return -ENODATA;
	addresses.offsets = offsets;
	return add_names(table, names, tokens, index, &addresses);
}

/* Positions in the image, and how many more steps the search may take. */
struct search {
	struct bytes image;
	size_t token_table, token_index, num_syms, names, count;
	bool is_type[TOKENS]; /* the token can begin a name */
	ssize_t budget;
	uint64_t base; /* as in the layout */
};

static bool index_fits(struct search *search, size_t table, size_t index)
{
	const struct bytes image = search->image;
	size_t at = table;

	for (size_t i = 0; i < TOKENS; i++) {
		if (at >= index || number_at(image, index + 2 * i, 2) != at - table)
			return false;
		search->is_type[i] = image.data[at] && strchr("AaBbDdNnRrTtVvWw?", image.data[at]);
		at += strnlen((const char *)image.data + at, index - at) + 1;
	}
	search->token_table = table;
	search->token_index = index;
	return true;
}

/* A character that occurs in some name is its own token, so the digits give the table away. */
static bool find_tokens(struct search *search, size_t digits)
{
	const struct bytes image = search->image;
	size_t end = digits;

	for (size_t i = '0'; i < TOKENS && end < image.size; i++)
		end += strnlen((const char *)image.data + end,
			       MIN(image.size - end, NAME_MAX_LEN)) +
		       1;
	search->budget -= end - digits;
	for (size_t index = end; index < end + 8 && index + 2UL * TOKENS <= image.size; index++) {
		size_t before = number_at(image, index + 2UL * '0', 2);

		if (before <= digits && index_fits(search, digits - before, index))
			return true;
	}
	return false;
}

/* Are there `count` names, followed by markers of which the second is right? */
static bool names_fit(struct search *search, size_t start, size_t count)
{
	const struct bytes names = { search->image.data, search->token_table };
	size_t at = start, second_marker = 0;

	for (size_t i = 0; i < count; i++, search->budget--) {
		size_t length;

		if (i == NAMES_PER_MARKER)
			second_marker = at - start;
		length = take_length(names, &at);
		if (!length || !search->is_type[names.data[at]])
			return false;
		at += length;
	}
	for (size_t markers = roundup(at, 4); markers < at + 8; markers += 4)
		for (size_t width = 4; width <= 8; width += 4)
			if (!number_at(names, markers, width) &&
			    number_at(names, markers + width, width) == second_marker)
				return true;
	return false;
}

static bool find_names(struct search *search)
{
	for (size_t at = search->token_table & ~3UL; at && search->budget-- > 0;) {
		at -= 4;
		search->num_syms = at;
		search->count = number_at(search->image, at, 4);
		search->names = at + (number_at(search->image, at + 4, 4) ? 4 : 8);
		if (search->count > NAMES_PER_MARKER && search->count <= SYMBOLS_MAX &&
		    names_fit(search, search->names, search->count))
			return true;
	}
	return false;
}

/* Do these offsets ascend, and pass through `text`? `base` is 0 for none. */
static bool offsets_fit(struct search *search, uint64_t addr, uint64_t text, size_t offsets,
			size_t base)
{
	const size_t size = search->count * 4;
	struct addresses addresses = { .offsets_addr = addr + offsets };
	uint64_t previous = 0;
	bool has_text = false;

	if (offsets > search->image.size || size > search->image.size - offsets)
		return false;
	addresses.offsets = (struct bytes){ search->image.data + offsets, size };
	addresses.base = base ? search->base ?: number_at(search->image, base, 8) : 0;
	if (base && (int64_t)addresses.base >= 0)
		return false;
	for (size_t i = 0; i < search->count; i++) {
		uint64_t next = address_of(&addresses, i);

		if (next < previous)
			return false;
		has_text |= next == text;
		previous = next;
	}
	return has_text;
}

static bool find_offsets(struct search *search, uint64_t addr, uint64_t text,
			 struct kallsyms_layout *layout)
{
	const size_t size = roundup(search->count * 4, 8),
		     after = search->token_index + 2UL * TOKENS;
	const struct {
		size_t offsets, base;
	} places[] = {
		{ search->num_syms - 8 - size, search->num_syms - 8 },
		{ after, after + size },
		{ after, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!offsets_fit(search, addr, text, places[i].offsets, places[i].base))
			continue;
		*layout = (struct kallsyms_layout){
			.num_syms = addr + search->num_syms,
			.names = addr + search->names,
			.token_table = addr + search->token_table,
			.token_index = addr + search->token_index,
			.offsets = addr + places[i].offsets,
			.relative_base = places[i].base ? addr + places[i].base : 0,
			.base = places[i].base ? search->base : 0,
		};
		return true;
	}
	return false;
}

static bool locate(const void *data, size_t size, uint64_t addr, uint64_t text, uint64_t base,
		   struct kallsyms_layout *layout)
{
	static const char digits[] = { '0', 0, '1', 0, '2', 0, '3', 0, '4', 0,
				       '5', 0, '6', 0, '7', 0, '8', 0, '9', 0 };
	struct search search = { .image = { data, size }, .budget = 8 * size, .base = base };
	const uint8_t *start = data, *found;

	for (size_t at = 0; at < size && search.budget > 0; at = found - start + 1) {
		found = memmem(start + at, size - at, digits, sizeof(digits));
		if (!found)
			break;
		if (find_tokens(&search, found - start) && find_names(&search) &&
		    find_offsets(&search, addr, text, layout))
			return true;
	}
	return false;
}

bool kallsyms_locate(const void *data, size_t size, uint64_t addr, uint64_t text,
		     struct kallsyms_layout *layout)
{
	return locate(data, size, addr, text, 0, layout);
}

bool kallsyms_locate_unplaced(const void *data, size_t size, uint64_t addr, uint64_t text,
			      struct kallsyms_layout *layout)
{
	return locate(data, size, addr, text, text, layout);
}
