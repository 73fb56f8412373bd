#include "cmd/bt/kernel/types.h"

#include "core/base/vec.h"
#include "core/event/features.h"

#include <bpf/btf.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#define BTF_MAX (256 << 20)

/* A type of either kind. With BTF, `id` is 0 for none; with DWARF it is 1 if `die` is set. */
struct ktype {
	int id;
	Dwarf_Die die;
};

struct known_type {
	const char *name;
	struct ktype type;
};

struct ktypes {
	struct btf *btf;
	Dwarf *dwarf;
	VEC(struct known_type) known; /* either search is linear */
};

static struct ktypes *wrap(struct btf *btf, Dwarf *dwarf)
{
	const struct ktypes types = { btf, dwarf };

	return btf || dwarf ? xmemdup(&types, sizeof(types)) : NULL;
}

struct ktypes *ktypes_from_btf(struct mem *mem, uint64_t start, uint64_t end)
{
	_cleanup_(freep) void *data = NULL;

	if (!start || end <= start || end - start > BTF_MAX)
		return NULL;
	data = xmalloc(end - start);
	return mem_read(mem, start, data, end - start) ? NULL :
							 wrap(btf__new(data, end - start), NULL);
}

struct ktypes *ktypes_from_dwarf(int fd)
{
	return wrap(NULL, dwarf_begin(fd, DWARF_C_READ));
}

struct ktypes *ktypes_from_running(void)
{
	return wrap(feature_kernel_types(), NULL);
}

void ktypes_free(struct ktypes *types)
{
	if (!types)
		return;
	btf__free(types->btf);
	dwarf_end(types->dwarf);
	vec_deinit(&types->known);
	free(types);
}

/* A damaged table's names may point outside its strings, which libbpf's own search trusts. */
static struct ktype btf_structure(const struct btf *btf, const char *name)
{
	for (uint32_t id = 1, count = btf__type_cnt(btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_struct(type) &&
		    !strcmp(btf__name_by_offset(btf, type->name_off) ?: "", name))
			return (struct ktype){ id };
	}
	return (struct ktype){};
}

static struct ktype dwarf_structure(Dwarf *dwarf, const char *name)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, die;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL))
		for (int end = dwarf_child(&top, &die); !end; end = dwarf_siblingof(&die, &die))
			if (dwarf_tag(&die) == DW_TAG_structure_type &&
			    !strcmp(dwarf_diename(&die) ?: "", name) && dwarf_bytesize(&die) > 0)
				return (struct ktype){ 1, die };
	return (struct ktype){};
}

static struct ktype find_structure(struct ktypes *types, const char *name)
{
	struct ktype type;

	if (!types)
		return (struct ktype){};
	vec_for_each(known, &types->known)
		if (!strcmp(known->name, name))
			return known->type;
	type = types->btf ? btf_structure(types->btf, name) : dwarf_structure(types->dwarf, name);
	vec_push(&types->known, { name, type });
	return type;
}

struct member {
	const char *name; /* empty for an anonymous structure or union */
	long offset;
	struct ktype type;
};

typedef VEC(struct member) membervec;

static void btf_list_members(const struct btf *btf, int id, membervec *members)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		vec_push(members, { btf__name_by_offset(btf, member->name_off) ?: "?",
				    btf_member_bit_offset(type, i) / 8,
				    { btf__resolve_type(btf, member->type) } });
	}
}

static void dwarf_list_members(Dwarf_Die *parent, membervec *members)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		struct ktype type = { 1 };
		Dwarf_Attribute attribute;
		Dwarf_Word offset = 0;

		if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_type, &attribute), &type.die) ||
		    dwarf_peel_type(&type.die, &type.die) < 0)
			continue;
		dwarf_formudata(dwarf_attr(&die, DW_AT_data_member_location, &attribute), &offset);
		vec_push(members, { dwarf_diename(&die) ?: "", offset, type });
	}
}

/* `budget` bounds the search, since damaged types may contain themselves. */
static long find_member(struct ktypes *types, struct ktype type, const char *path, int *budget)
{
	_cleanup_(vec_deinitp) membervec members = {};
	size_t length = strcspn(path, ".");

	if (type.id <= 0 || --*budget < 0)
		return -1;
	if (types->btf)
		btf_list_members(types->btf, type.id, &members);
	else
		dwarf_list_members(&type.die, &members);
	vec_for_each(member, &members) {
		long inner = -1;

		if (!*member->name)
			inner = find_member(types, member->type, path, budget);
		else if (strlen(member->name) == length && !memcmp(member->name, path, length))
			inner = path[length] ? find_member(types, member->type, path + length + 1,
							   budget) :
					       0;
		if (inner >= 0)
			return member->offset + inner;
	}
	return -1;
}

long ktypes_offset(struct ktypes *types, const char *structure, const char *path)
{
	return find_member(types, find_structure(types, structure), path, &(int){ 100 });
}

long ktypes_size(struct ktypes *types, const char *structure)
{
	struct ktype type = find_structure(types, structure);

	if (!type.id)
		return -1;
	return types->btf ? (long)btf__type_by_id(types->btf, type.id)->size :
			    dwarf_bytesize(&type.die);
}
