#include "cmd/syscalls/options/sets.h"

#include <string.h>

#define SUBCALLS (SYS_IPC_BASE - SYS_SOCKETCALL_BASE)

const struct sys_call *sys_call_after(enum abi abi, const struct sys_call *call)
{
	for (unsigned int index = call ? call->index + 1 : 0; index < SYS_INDEX_LIMIT; index++) {
		call = sys_call_by_index(abi, index);
		if (call)
			return call;
	}
	return NULL;
}

bool call_set_needs_number(const struct call_set *set, enum abi abi, uint64_t nr)
{
	const struct sys_call *call = sys_call_by_number(abi, nr);

	for (unsigned int i = 0; call && call->subcalls && i < SUBCALLS; i++)
		if (call_set_has_call(set, abi, sys_subcall(abi, call, i)))
			return true;
	return call_set_has_call(set, abi, call);
}

bool call_set_has_name(const struct call_set *set, const char *name)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		sys_for_each_call(call, abi)
			if (call_set_has_call(set, abi, call) && !strcmp(call->name, name))
				return true;
	return false;
}

bool call_set_has_class(const struct call_set *set, uint32_t classes)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		sys_for_each_call(call, abi)
			if (sys_call_is(call, classes) && call_set_has_call(set, abi, call))
				return true;
	return false;
}

void call_set_invert(struct call_set *set)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (size_t i = 0; i < ARRAY_SIZE(set->bits[abi]); i++)
			set->bits[abi][i] = ~set->bits[abi][i];
}

bool call_set_intersects(const struct call_set *a, const struct call_set *b)
{
	for (enum abi abi = 0; abi < ABI_COUNT; abi++)
		for (size_t i = 0; i < ARRAY_SIZE(a->bits[abi]); i++)
			if (a->bits[abi][i] & b->bits[abi][i])
				return true;
	return false;
}
