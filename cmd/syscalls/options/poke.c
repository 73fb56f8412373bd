#include "cmd/syscalls/options/poke.h"

#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "core/base/text.h"

#include <ctype.h>

bool poke_parse(struct poke *poke, const char *text)
{
	if (!starts_with(text, "@arg") || text[4] < '1' || text[4] > '0' + SYS_ARGS ||
	    text[5] != '=')
		return false;
	poke->arg = text[4] - '1';
	for (text += 6; isxdigit((unsigned char)text[0]) && isxdigit((unsigned char)text[1]);
	     text += 2)
		strbuf_putc(&poke->data, strtoul((char[]){ text[0], text[1], '\0' }, NULL, 16));
	return !*text && poke->data.len && poke->data.len <= POKE_MAX;
}

/* Only the user knows what the argument of an unknown ioctl request is. */
static bool is_pointer(const struct type *type)
{
	return type->kind == KIND_POINTER || type->format == FORMAT_ADDRESS ||
	       type == &t_ioctl_unknown;
}

static bool may_point(const struct sys_call *call, enum abi abi, unsigned int wanted)
{
	return params_register_set(call->signature->params, abi, 0, is_pointer) >> wanted & 1;
}

/* The ABIs can differ, where a number of 64 bits takes two registers. One that fits will do. */
static bool name_may_point(const char *name, const struct call_set *calls, unsigned int wanted)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++) {
		const struct sys_call *call = sys_call_by_name(abi, name);

		if (call && call_set_has_call(calls, abi, call) && may_point(call, abi, wanted))
			return true;
	}
	return false;
}

const struct sys_call *poke_find_misfit(const struct poke *poke, const struct call_set *calls,
					const struct call_set *traced)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		sys_for_each_call(call, abi)
			if (call_set_has_call(calls, abi, call) &&
			    call_set_has_call(traced, abi, call) &&
			    !may_point(call, abi, poke->arg) &&
			    !name_may_point(call->name, calls, poke->arg))
				return call;
	return NULL;
}

bool poke_fits(const struct poke *poke, const struct sys_regs *regs)
{
	struct arguments arguments;

	sys_regs_arguments(regs, &arguments);
	for (unsigned int i = 0; i < arguments.count; i++)
		if (is_pointer(arguments.list[i].type) &&
		    arguments.list[i].value == regs->args[poke->arg])
			return true;
	return false;
}
