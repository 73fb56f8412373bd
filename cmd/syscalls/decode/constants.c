/* Named constants and flags, in the three styles of -X. */
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"

const char *names_find(const struct names *names, uint64_t value)
{
	for (const struct name *name = names->list; name->text; name++)
		if (name->value == value)
			return name->text;
	return NULL;
}

static void put_named(struct decoder *d, const char *name, enum format format, uint64_t value)
{
	if (name && d->constants == CONST_ABBREV) {
		put_word(d, name);
		return;
	}
	put_number(d, format, value);
	if (d->constants == CONST_VERBOSE)
		put_comment(d, name);
}

void put_name(struct decoder *d, const char *name, uint64_t value)
{
	put_named(d, name, FORMAT_HEX, value);
}

void put_name_decimal(struct decoder *d, const char *name, int64_t value)
{
	put_named(d, name, FORMAT_SIGNED, value);
}

void put_enum(struct decoder *d, const struct names *names, uint64_t value)
{
	const char *name = names_find(names, value);

	put_named(d, name, names->decimal ? FORMAT_SIGNED : FORMAT_HEX, value);
	if (!name && d->constants != CONST_RAW)
		put_comment(d, names->unknown);
}

/* The first name from `name` on that `value` has. `left` are the bits not yet accounted for. */
static const struct name *next_flag(const struct name *name, uint64_t value, uint64_t left)
{
	for (; name->text; name++) {
		if (name->mask	? (value & name->mask) == name->value :
		    name->value ? (left & name->value) == name->value :
				  !value)
			return name;
	}
	return NULL;
}

bool flags_have_name(const struct names *names, uint64_t value)
{
	return next_flag(names->list, value, value);
}

void put_flags(struct decoder *d, const struct names *names, uint64_t value)
{
	const struct name *name = next_flag(names->list, value, value);
	uint64_t left = value;

	if (!name && (!d->json || d->constants == CONST_RAW)) {
		put_hex(d, value);
		if (value && d->constants != CONST_RAW)
			put_comment(d, names->unknown);
		return;
	}
	if (!put_symbolic(d, GROUP_FLAGS, value, FORMAT_HEX))
		return;
	while (name) {
		put_word(d, name->text);
		left &= ~name->value;
		name = left ? next_flag(name + 1, value, left) : NULL;
	}
	if (left)
		put_hex(d, left);
	put_close(d);
}

void put_enum_and_flags(struct decoder *d, const struct names *kinds, uint64_t mask,
			const struct names *flags, uint64_t value)
{
	put_open(d, GROUP_FLAGS);
	put_enum(d, kinds, value & mask);
	if (value & ~mask)
		put_flags(d, flags, value & ~mask);
	put_close(d);
}

void put_explained(struct decoder *d, const struct names *names, uint64_t value)
{
	const char *name = names_find(names, value);

	if (d->json || d->constants == CONST_RAW) {
		put_enum(d, names, value);
		return;
	}
	put_hex(d, value);
	put_comment(d, name ?: names->unknown);
}

void put_unnamed(struct decoder *d, const char *unknown, uint64_t value)
{
	static const struct name none;

	put_enum(d, &(struct names){ &none, unknown }, value);
}

void put_errno(struct decoder *d, uint64_t error)
{
	put_name_decimal(d, sys_errno_name(error), error);
}
