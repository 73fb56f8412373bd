/* What follows a return value in brackets. */
#include "cmd/syscalls/decode/types.h"
#include "cmd/syscalls/decode/walk.h"

struct decoder *note_part(struct decoder *d, const char *key)
{
	put_raw(member(d, key), key);
	put_raw(d, " ");
	return d;
}

void put_note_word(struct decoder *d, const char *key, const char *word)
{
	if (!word)
		return;
	put_open(d, GROUP_NOTE);
	put_word(member(d, key), word);
	put_close(d);
}

void put_note_flags(struct decoder *d, const struct names *names)
{
	if (!d->regs->ret && !names_find(names, 0))
		return;
	put_open(d, GROUP_NOTE);
	put_flags(member(d, "flags"), names, d->regs->ret);
	put_close(d);
}

void put_note_names(struct decoder *d, const struct names *names)
{
	if (d->constants == CONST_RAW || !flags_have_name(names, d->regs->ret))
		return;
	d->constants = CONST_ABBREV;
	put_note_flags(d, names);
}
