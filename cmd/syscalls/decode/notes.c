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

void note_name(struct decoder *d)
{
	const struct result *result = d->arguments.result;

	put_note_word(d, result->key, names_find(result->names, d->regs->ret));
}

void note_flags(struct decoder *d)
{
	const struct result *result = d->arguments.result;

	if (!d->regs->ret && !names_find(result->names, 0))
		return;
	put_open(d, GROUP_NOTE);
	if (result->key)
		put_flags(note_part(d, result->key), &(struct names){ result->names->list },
			  d->regs->ret);
	else
		put_flags(member(d, "flags"), result->names, d->regs->ret);
	put_close(d);
}

void note_names(struct decoder *d)
{
	if (d->constants == CONST_RAW || !flags_have_name(d->arguments.result->names, d->regs->ret))
		return;
	d->constants = CONST_ABBREV;
	note_flags(d);
}
