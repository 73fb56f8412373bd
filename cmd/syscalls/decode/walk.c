/* The interpreter of the schema: shows a value or memory as its type says. */
#include "cmd/syscalls/decode/walk.h"
#include "cmd/syscalls/decode/scratch.h"
#include "core/base/macro.h"

/* What a show_data hook is handed at most, if its type sets no `max`. */
#define DATA_MAX (64 << 10)

static uint64_t dereferenced(struct decoder *d, uint64_t addr)
{
	uint32_t now = 0, before;

	decode_read(d, addr, &now, sizeof(now));
	return decode_before(d, addr, &before, sizeof(before)) ? now : MIN(now, before);
}

static uint64_t quantity_value(struct decoder *d, const struct quantity *quantity)
{
	enum abi abi = d->regs->abi;

	switch (quantity->from) {
	case FROM_CONST:
		return quantity->value;
	case FROM_ARG:
		return low_bytes(d->regs->args[quantity->arg], quantity->size[abi]);
	case FROM_RET:
		return d->exiting && !d->error ? low_bytes(d->regs->ret, abi_word(abi)) : 0;
	case FROM_FIELD:
		if (quantity->offset[abi] + quantity->size[abi] > d->parent_size)
			return 0;
		return load_uint((const char *)d->parent + quantity->offset[abi],
				 quantity->size[abi]);
	case FROM_DEREF:
		return dereferenced(d, d->regs->args[quantity->arg]);
	default:
		return 0;
	}
}

/* A type's length as the call states it, in elements of `size` bytes. */
static uint64_t stated_count(struct decoder *d, const struct type *type, size_t size)
{
	uint64_t count = quantity_value(d, &type->length);
	unsigned int word = decode_word(d);

	if (type->length.unit == UNIT_BITS)
		count = (count / (word * 8) + !!(count % (word * 8))) * word;
	return type->length.unit == UNIT_ELEMENTS ? count : count / size;
}

/* As many of them as are read. */
static uint64_t element_count(struct decoder *d, const struct type *type, size_t size)
{
	uint64_t count = stated_count(d, type, size);

	return type->max ? MIN(count, type->max / size) : count;
}

const struct choice *switch_find(const struct type *type, enum abi abi, uint64_t selector)
{
	if (type->mask)
		selector &= type->mask;
	for (const struct choice *choice = type->cases; choice->type; choice++)
		if (choice->value == selector && (!choice->abis || choice->abis & 1 << abi))
			return choice;
	return NULL;
}

static const struct type *decided(struct decoder *d, const struct type *type)
{
	while (unlikely(type->kind == KIND_SWITCH)) {
		const struct choice *choice =
			switch_find(type, d->regs->abi, quantity_value(d, &type->length));

		type = choice ? choice->type : type->target;
	}
	return type;
}

uint64_t type_extent(struct decoder *d, const struct type *type)
{
	size_t size;

	type = decided(d, type);
	switch (type->kind) {
	case KIND_ARRAY:
		size = type_size(type->target, d->regs->abi);
		break;
	case KIND_IOVEC:
		size = decode_word(d) * 2;
		break;
	default:
		if (!type->length.from)
			return type->size[d->regs->abi];
		size = 1;
	}
	return MIN(element_count(d, type, size), UINT64_MAX / size) * size;
}

static void put_pointer(struct decoder *d, const struct type *type, uint64_t addr)
{
	bool failed = d->error && type->direction != DIR_IN && !(type->flags & TYPE_ON_ERROR);

	if (failed || (type->flags & TYPE_IF_VERBOSE && !decode_full(d)))
		put_unread(d, addr, 0);
	else
		put_target(d, type->target, addr);
}

static void put_constant(struct decoder *d, const struct type *type, uint64_t value)
{
	enum const_style style = d->constants;

	if (type->flags & TYPE_UNOFFICIAL && style == CONST_ABBREV && !d->json)
		d->constants = CONST_VERBOSE;
	if (type->kind == KIND_FLAGS)
		put_flags(d, type->names, value);
	else
		put_enum(d, type->names, value);
	d->constants = style;
}

static void put_sized_value(struct decoder *d, const struct type *type, uint64_t value,
			    unsigned int size)
{
	unsigned int spare = 64 - MIN(size, 8) * 8;

	value <<= spare;
	value = type->format == FORMAT_SIGNED ? (uint64_t)((int64_t)value >> spare) :
						value >> spare;
	d->type = type;
	if (type->show)
		type->show(d, value);
	else if (type->kind == KIND_POINTER)
		put_pointer(d, type, value);
	else if (type->kind != KIND_INT)
		put_constant(d, type, value);
	else
		put_number(d, type->format, value);
}

void put_value(struct decoder *d, const struct type *type, uint64_t value)
{
	type = decided(d, type);
	put_sized_value(d, type, value, type->size[d->regs->abi] ?: 8);
}

bool all_zero(const void *data, size_t size)
{
	return !size || (!*(const char *)data && !memcmp(data, (const char *)data + 1, size - 1));
}

void put_fields(struct decoder *d, const struct type *type, const void *data, size_t size)
{
	unsigned int hidden = d->exiting ? IF_ENTERING : IF_EXITING;
	const void *outer = d->parent;
	size_t outer_size = d->parent_size;
	uint64_t end = d->addr + size;
	enum abi abi = d->regs->abi;
	bool full = decode_full(d), abbreviated = false;

	d->parent = data;
	d->parent_size = size;
	for (const struct field *field = type->fields; field->type; field++) {
		const char *at = (const char *)data + field->offset[abi];
		const struct type *of;

		if (field->when & IF_VERBOSE && !full) {
			abbreviated |= !(field->when & hidden);
			continue;
		}
		if (field->when & hidden || field->offset[abi] + field->size[abi] > size ||
		    (field->when & IF_NONZERO && all_zero(at, field->size[abi])))
			continue;
		of = decided(d, field->when & IS_TRAILER ? type->target : field->type);
		if (of->kind == KIND_NONE)
			continue;
		if (field->when & IS_TRAILER)
			put_target(member(d, field->label), of, end);
		else
			put_data(member(d, field->label ?: field->name), of, at, field->size[abi]);
	}
	if (abbreviated)
		put_more(d);
	d->parent = outer;
	d->parent_size = outer_size;
}

/* What follows the `known` bytes of a structure that can grow, unless it is all zero. */
static void put_tail(struct decoder *d, const void *data, size_t known, size_t size)
{
	const char *tail = (const char *)data + known;

	if (size <= known || all_zero(tail, size - known))
		return;
	put_rawf(d->json ? member(d, "unknown") : element(d), "/* bytes %zu..%zu */ ", known,
		 size - 1);
	put_bytes(d, tail, size - known, QUOTE_HEX);
}

void put_element(struct decoder *d, const struct type *of, const void *data,
		 const struct names *index, size_t at)
{
	size_t size = type_size(of, d->regs->abi);

	if (!index) {
		put_data(element(d), of, data, size);
		return;
	}
	if (d->json) {
		put_open(d, GROUP_STRUCT);
		put_enum(member(d, "index"), index, at);
		member(d, "value");
	} else {
		put_open(d, GROUP_TEXT);
		put_raw(d, "[");
		put_enum(d, index, at);
		put_raw(d, "]=");
	}
	put_data(d, of, data, size);
	put_close(d);
}

static void put_held(struct decoder *d, const struct type *of, const char *data, size_t count,
		     const struct names *index, bool whole)
{
	size_t each = type_size(of, d->regs->abi);

	put_open(d, GROUP_ARRAY);
	for (size_t i = 0; i < count; i++, data += each) {
		if (!whole && decode_enough(d, i)) {
			put_more(d);
			break;
		}
		put_element(d, of, data, index, i);
	}
	put_close(d);
}

void put_elements(struct decoder *d, const struct type *of, const void *data, size_t size,
		  const struct names *index)
{
	put_held(d, of, data, size / type_size(of, d->regs->abi), index, false);
}

static void put_array_data(struct decoder *d, const struct type *type, const char *data,
			   size_t size)
{
	size_t each = type_size(type->target, d->regs->abi), count = size / each;
	bool terminated = type->length.from == FROM_TERMINATOR;

	if (type->length.from && !terminated) {
		uint64_t declared = element_count(d, type, each);

		count = MIN(count, declared);
	}
	for (size_t i = 0; terminated && i < count; i++)
		if (all_zero(data + i * each, each))
			count = i;
	put_held(d, type->target, data, count, type->names, type->flags & TYPE_WHOLE);
}

/* A member that is a union holds its value at the start. */
static size_t value_size(const struct type *type, enum abi abi, size_t room)
{
	return room == 1 || room == 2 || room == 4 || room == 8 ? room : type->size[abi];
}

void put_data(struct decoder *d, const struct type *type, const void *data, size_t size)
{
	enum abi abi = d->regs->abi;

	type = decided(d, type);
	if (type_is_value(type) && value_size(type, abi, size) <= size) {
		size = value_size(type, abi, size);
		put_sized_value(d, type, load_uint(data, size), size);
		return;
	}
	if (type->kind == KIND_BYTES && type->length.from) {
		uint64_t declared = element_count(d, type, 1);

		size = MIN(size, declared);
	}
	/* A hook on a structure of fixed size counts on having all of it. */
	if (type->show_data && (type->length.from || size >= type->size[abi])) {
		d->type = type;
		type->show_data(d, data, size);
	} else if (type->kind == KIND_STRUCT && type->fields) {
		put_open(d, GROUP_STRUCT);
		put_fields(d, type, data, size);
		if (type->length.from)
			put_tail(d, data, type->size[abi], size);
		put_close(d);
	} else if (type->kind == KIND_ARRAY) {
		put_array_data(d, type, data, size);
	} else if (type->kind == KIND_STRING) {
		put_chars(d, data, size);
	} else if (type->flags & TYPE_WHOLE) {
		put_quoted(d, data, size, type->flags & TYPE_HEX ? QUOTE_HEX : 0);
	} else {
		put_bytes(d, data, size, type->flags & TYPE_HEX ? QUOTE_HEX : 0);
	}
}

/* No more than `limit` elements are shown. The one after them is read, to show a bad length. */
static bool put_elements_at(struct decoder *d, const struct type *array, uint64_t addr,
			    uint64_t count, uint64_t limit)
{
	const struct type *of = array->target;
	bool terminated = array->length.from == FROM_TERMINATOR;
	_cleanup_(scratch_deinit) struct scratch space;
	size_t each = type_size(of, d->regs->abi);
	uint64_t end;
	int err = 0;

	scratch_init(&space, each);
	if (count && (decode_terse(d) ||
		      (!terminated && (__builtin_mul_overflow(count, each, &end) ||
				       __builtin_add_overflow(end, addr, &end))) ||
		      (err = decode_read(d, addr, space.data, each)))) {
		put_unread(d, addr, err);
		return false;
	}
	put_open(d, GROUP_ARRAY);
	for (uint64_t i = 0; i < count; i++, addr += each) {
		if (i && (!array->max || i < array->max / each))
			err = decode_read(d, addr, space.data, each);
		if (err == -EFAULT || (err && (i < limit || terminated))) {
			put_more_unread(d, addr, err);
			break;
		}
		if (terminated && all_zero(space.data, each))
			break;
		if (i == limit) {
			put_more(d);
			break;
		}
		d->addr = addr;
		put_element(d, of, space.data, array->names, i);
	}
	put_close(d);
	return err != -EFAULT;
}

static uint64_t element_limit(const struct decoder *d, unsigned int flags)
{
	return flags & TYPE_WHOLE || decode_full(d) ? UINT64_MAX : d->options->string_limit;
}

void put_array_at(struct decoder *d, const struct type *of, uint64_t addr, uint64_t count)
{
	if (addr)
		put_elements_at(d, &TYPE(.target = of), addr, count, element_limit(d, 0));
	else
		put_addr(d, 0);
}

void put_iovec_at(struct decoder *d, uint64_t addr, uint64_t count, uint64_t total,
		  void (*show)(struct decoder *d, uint64_t addr, uint64_t size))
{
	unsigned int word = decode_word(d);
	char iov[16];
	int err = 0;

	if (!addr || (count && (decode_terse(d) || count > (UINT64_MAX - addr) / (word * 2) ||
				(err = decode_read(d, addr, iov, word * 2))))) {
		put_unread(d, addr, err);
		return;
	}
	put_open(d, GROUP_ARRAY);
	for (uint64_t i = 0; i < count; i++, addr += word * 2) {
		uint64_t base, len, size;

		err = i ? decode_read(d, addr, iov, word * 2) : 0;
		if (err != -EFAULT && decode_enough(d, i)) {
			put_more(d);
			break;
		}
		if (err) {
			put_more_unread(d, addr, err);
			break;
		}
		base = load_uint(iov, word);
		len = load_uint(iov + word, word);
		size = MIN(len, total);
		if (total != UINT64_MAX)
			total -= size;
		put_open(d, GROUP_STRUCT);
		member(d, "iov_base");
		if (show)
			show(d, base, size);
		else
			put_buffer_at(d, base, size, 0);
		put_uint(member(d, "iov_len"), len);
		put_close(d);
	}
	put_close(d);
}

static void show_unfilled(struct decoder *d, uint64_t addr, uint64_t size)
{
	put_unread(d, addr, 0);
}

/* A structure that states a size which runs into memory that cannot be read. */
static void put_overgrown(struct decoder *d, const struct type *type, const void *data, size_t size,
			  int err)
{
	put_open(d, GROUP_STRUCT);
	put_fields(d, type, data, size);
	if (d->json || err == -ENODATA)
		put_more_unread(d, d->addr + size, err);
	else
		put_word(d, "???");
	put_close(d);
}

/* A value, a structure, or whatever a show_data hook wants in one piece. */
static bool put_fetched(struct decoder *d, const struct type *type, uint64_t addr)
{
	_cleanup_(scratch_deinit) struct scratch space;
	size_t known = type->size[d->regs->abi], got;
	uint64_t size = type_extent(d, type);
	int err;

	if (!type->max)
		size = MIN(size, known ?: DATA_MAX);
	scratch_init(&space, MAX(size, known));
	if (size < type->min_size || decode_terse(d)) {
		put_unread(d, addr, 0);
		return false;
	}
	d->addr = addr;
	got = decode_read_some(d, addr, space.data, size, &err);
	if (err && type->kind == KIND_STRUCT && !type->show_data && type->min_size &&
	    got >= type->min_size) {
		put_overgrown(d, type, space.data, got, err);
		return true;
	}
	if (err) {
		put_unread(d, addr, err);
		return false;
	}
	if (size < known)
		memset((char *)space.data + size, 0, known - size);
	if (!type_is_value(type)) {
		put_data(d, type, space.data, size);
		return true;
	}
	put_open(d, GROUP_REF);
	put_data(d, type, space.data, size);
	put_close(d);
	return true;
}

static bool put_array_target(struct decoder *d, const struct type *type, uint64_t addr)
{
	size_t each = type_size(type->target, d->regs->abi);
	bool terminated = type->length.from == FROM_TERMINATOR;
	uint64_t limit = element_limit(d, type->flags);

	/* Such as a pair of times, of which the kernel takes both or neither. */
	if (type->length.from == FROM_CONST && type->flags & TYPE_WHOLE)
		return put_fetched(d, type, addr);
	return put_elements_at(d, type, addr, terminated ? UINT64_MAX : stated_count(d, type, each),
			       type->max ? MIN(limit, type->max / each) : limit);
}

bool put_target(struct decoder *d, const struct type *target, uint64_t addr)
{
	const struct type *type = decided(d, target);
	uint64_t count;

	if (!addr || type->kind == KIND_NONE) {
		put_unread(d, addr, 0);
		return false;
	}
	if (type->show_data)
		return put_fetched(d, type, addr);
	switch (type->kind) {
	case KIND_STRING:
		count = type->length.from ? element_count(d, type, 1) : type->max ?: UINT64_MAX;
		put_string_at(d, addr, count, type->flags);
		return true;
	case KIND_BYTES:
		put_buffer_at(d, addr, element_count(d, type, 1), type->flags);
		return true;
	case KIND_ARRAY:
		return put_array_target(d, type, addr);
	case KIND_IOVEC:
		put_iovec_at(d, addr, element_count(d, type, decode_word(d) * 2),
			     d->exiting && !d->error ? (uint64_t)d->regs->ret : UINT64_MAX,
			     d->error ? show_unfilled : NULL);
		return true;
	default:
		return put_fetched(d, type, addr);
	}
}

void show_completed(struct decoder *d, uint64_t addr)
{
	const struct type *type =
		decided(d, d->arguments.list[d->next_argument - d->exiting].type->target);
	size_t size = type_size(type, d->regs->abi);
	_cleanup_(freep) void *data = xmalloc(size);
	uint64_t *opened = &d->saved[0];
	int err;

	d->addr = addr;
	if (!d->exiting) {
		*opened = decode_fetch(d, addr, data, size);
		if (*opened) {
			put_open(d, GROUP_STRUCT);
			put_fields(d, type, data, size);
		}
	} else if (*opened) {
		err = d->error ? 0 : decode_read(d, addr, data, size);
		if (err)
			put_more_unread(d, addr, err);
		else if (!d->error)
			put_fields(d, type, data, size);
		put_close(d);
	}
}
