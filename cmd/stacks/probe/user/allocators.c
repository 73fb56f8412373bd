/*
 * The probes of --leaks: on the entries and the returns of every allocator in the scope.
 *
 * The kernel's return probe replaces the return address on the stack, and an exception that meets
 * that ends the program. A probe on each return instruction changes nothing, but takes two traps.
 * So the C library's functions, which throw nothing and are the busiest, get the former, and others
 * the latter wherever all their returns can be found.
 */
#include "bpf/stacks/leaks.h"
#include "cmd/stacks/probe/user/user.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/maps.h"

#include <bpf/libbpf.h>
#include <sys/utsname.h>

struct allocator_site {
	uint64_t addr;
	const char *name;
	enum leak_role role;
};

typedef VEC(struct allocator_site) allocator_sites;

/* The sites of one file, while they are being found. */
struct allocator {
	struct object *object;
	struct unwind_tables *tables;
	allocator_sites entries, returns, return_probes;
};

static enum leak_role role_of_operator(const char *name)
{
	const char *const *options =
		WORDS("", "RKSt9nothrow_t", "St11align_val_t", "St11align_val_tRKSt9nothrow_t");
	const char *rest = after_prefix(name, "_Znwm") ?: after_prefix(name, "_Znam");

	if (rest)
		return is_one_of(rest, options) ? ALLOC_NEW : ALLOC_NONE;
	rest = after_prefix(name, "_ZdlPv") ?: after_prefix(name, "_ZdaPv");
	return rest && is_one_of(after_prefix(rest, "m") ?: rest, options) ? ALLOC_FREE :
									     ALLOC_NONE;
}

/* jemalloc is built with a prefix where it is not to replace malloc, as in Redis and in Rust. */
static enum leak_role role_of(const char *name)
{
	const char *const *const names[] = {
		[ALLOC_FREE] =
			WORDS("free", "free_sized", "free_aligned_sized", "dallocx", "sdallocx"),
		[ALLOC_MUNMAP] = WORDS("munmap"),
		[ALLOC_MALLOC] = WORDS("malloc", "valloc", "pvalloc", "mallocx"),
		[ALLOC_CALLOC] = WORDS("calloc"),
		[ALLOC_REALLOC] = WORDS("realloc", "rallocx"),
		[ALLOC_MEMALIGN] = WORDS("memalign", "aligned_alloc"),
		[ALLOC_POSIX_MEMALIGN] = WORDS("posix_memalign"),
		[ALLOC_MMAP] = WORDS("mmap", "mmap64"),
		[ALLOC_MREMAP] = WORDS("mremap"),
	};

	if (starts_with(name, "_Z"))
		return role_of_operator(name);
	name = after_prefix(name, "je_")	     ?:
		       after_prefix(name, "_rjem_")  ?:
		       after_prefix(name, "__libc_") ?:
						       name;
	for (size_t role = 0; role < ARRAY_SIZE(names); role++)
		if (names[role] && is_one_of(name, names[role]))
			return role;
	return ALLOC_NONE;
}

/*
 * In these releases a return probe makes a system call, for which a seccomp filter kills the
 * process: from commit ff474a78cef5 to cf6cb56ef244.
 */
static bool return_probes_are_safe(void)
{
	struct utsname machine;
	const char *release = machine.release;

	uname(&machine);
	return strverscmp(release, "6.11") < 0 || strverscmp(release, "6.13.3") >= 0 ||
	       (strverscmp(release, "6.12.14") >= 0 && strverscmp(release, "6.13") < 0);
}

static bool is_named(const struct object *object, const char *const *names)
{
	while (*names && !library_name_matches(*names, basename(object->path)))
		names++;
	return *names;
}

/* Is it a PLT's jump to another allocator's function, which has probes of its own? */
static bool hands_over(struct object *object, uint64_t jump)
{
	_cleanup_(freep) char *name = NULL;
	struct frame frame;

	object_resolve(object, jump, RESOLVE_MANGLED, &frame, 1);
	if (!frame.name || !ends_with(frame.name, "@plt"))
		return false;
	name = xstrndup(frame.name, strlen(frame.name) - strlen("@plt"));
	return role_of(name);
}

static void add_returns(struct allocator *allocator, struct allocator_site entry, uint64_t start)
{
	struct object *object = allocator->object;
	bool may_replace = entry.role != ALLOC_NEW && return_probes_are_safe();
	bool replaces = may_replace && is_named(object, WORDS("c")), all_found = true;
	struct function_exits exits = {};

	if (!replaces)
		user_probe_find_exits(allocator->tables, object, start, &exits);
	vec_for_each(jump, &exits.jumps)
		all_found = all_found && hands_over(object, *jump);
	if (replaces || (may_replace && !all_found)) {
		vec_push(&allocator->return_probes, entry);
	} else {
		if (!all_found)
			log_note(
				"%s in %s may return in a way that cannot be probed safely, so some of its blocks may be missing.",
				entry.name, object->path);
		vec_for_each(addr, &exits.returns)
			vec_push(&allocator->returns, { *addr, entry.name, ALLOC_RETURN });
	}
	vec_deinit(&exits.returns);
	vec_deinit(&exits.jumps);
}

static void add_function(struct allocator *allocator, const struct symbol *symbol)
{
	struct allocator_site entry = { symbol->addr, symbol->name, role_of(symbol->name) };

	if (!entry.role || symbol->type != STT_FUNC)
		return;
	user_probe_place_cheaply(allocator->object, &entry.addr);
	vec_for_each(alias, &allocator->entries)
		if (alias->addr == entry.addr)
			return;
	vec_push(&allocator->entries, entry);
	if (entry.role > ALLOC_RETURN)
		add_returns(allocator, entry, symbol->addr);
}

/* Probes that come late go in by this order, so that no block is seen whose free is not. */
static int compare_roles(const void *left, const void *right)
{
	const struct allocator_site *a = left, *b = right;

	return COMPARE(a->role, b->role) ?: COMPARE(a->addr, b->addr);
}

/* Whole pages of the file are mapped, so the low bits of an offset are those of the address. */
static void add_groups(struct probes *probes, struct object *object, allocator_sites *sites)
{
	struct user_probes *state = probes->state;
	struct leak_group group = {};

	vec_sort(sites, compare_roles);
	state->cookies++;
	vec_for_each(each, sites) {
		struct probe_site *site;
		size_t before = probes->sites.count;

		user_probes_add(probes, object, xstrdup(each->name), each->addr, 0);
		if (probes->sites.count == before)
			continue;
		site = &probes->sites.items[before];
		if (group.roles[site->addr % LEAKS_SITE_SPAN]) {
			group = (struct leak_group){};
			state->cookies++;
		}
		group.roles[site->addr % LEAKS_SITE_SPAN] = site->role = each->role;
		site->cookie = state->cookies;
	}
}

static int publish_roles(const struct probes *probes, const struct bpf_object *obj)
{
	int fd = bpf_object__find_map_fd_by_name(obj, "leak_groups");
	struct leak_group group;

	vec_for_each(site, &probes->sites) {
		if (map_lookup(fd, &site->cookie, &group))
			return -E2BIG;
		group.roles[site->addr % LEAKS_SITE_SPAN] = site->role;
		map_update(fd, &site->cookie, &group, BPF_ANY);
	}
	return 0;
}

static bool has_site(const allocator_sites *sites, uint64_t addr)
{
	vec_for_each(site, sites)
		if (site->addr == addr)
			return true;
	return false;
}

/*
 * The loader's allocations are no part of the program, and the C++ library's new only calls malloc.
 * A static program may have its symbols in a debug file, but no other is looked for.
 */
static size_t add_allocator(struct probes *probes, struct object *object)
{
	_cleanup_(tables_freep) struct unwind_tables *tables = tables_new();
	_cleanup_(symtab_deinit) struct symtab own = {};
	const struct user_probes *state = probes->state;
	struct allocator allocator = { object, tables };
	const struct symtab *symtab = &own;
	size_t before = probes->sites.count;

	if (object->file->header.e_machine != ARCH_ELF_MACHINE ||
	    starts_with(basename(object->path), "ld-linux") ||
	    is_named(object, WORDS("ld", "stdc++", "c++", "c++abi")))
		return 0;
	symtab_add_file(&own, object->file);
	if (!own.symbols.count)
		symtab = object_symtab(object);
	vec_for_each(symbol, &symtab->symbols)
		add_function(&allocator, symbol);
	vec_for_each(site, &allocator.returns)
		if (!has_site(&allocator.entries, site->addr))
			vec_push(&allocator.entries, *site);

	vec_for_each(site, &allocator.return_probes)
		user_probes_add(probes, object, xstrdup(site->name), site->addr, 0);
	for (size_t i = before; i < probes->sites.count; i++)
		probes->sites.items[i].at_return = true;
	if (allocator.entries.count)
		add_groups(probes, object, &allocator.entries);
	vec_deinit(&allocator.entries);
	vec_deinit(&allocator.returns);
	vec_deinit(&allocator.return_probes);
	if (state->obj && publish_roles(probes, state->obj))
		probe_sites_deinit(&probes->sites);
	return probes->sites.count - before;
}

static int allocators_resolve(struct probes *probes)
{
	struct user_probes *state = probes->state = xnew(struct user_probes);
	const struct object *narrow = NULL;

	state->program = "on_allocator";
	state->add_sites = add_allocator;
	libraries_find_all(&state->libraries, probes->request.scope,
			   probes->request.symbolizer_flags);
	vec_for_each(object, &state->libraries.objects) {
		add_allocator(probes, *object);
		if (elf_file_is_compat((*object)->file))
			narrow = narrow ?: *object;
	}
	if (narrow && !probes->sites.count)
		return log_error(
			-EOPNOTSUPP,
			"%s is 32-bit code, whose allocations cannot be followed. The pattern c:malloc counts its calls.",
			narrow->path);
	if (narrow)
		log_note("%s is 32-bit code, whose allocations are not followed.", narrow->path);
	if (!probes->sites.count)
		return log_error(
			-ENOENT,
			"found no malloc or mmap to probe. A static program needs its symbols or its debug file, and one in pure Go has neither function: use its own heap profile.");
	return 0;
}

static int allocators_configure(struct probes *probes, struct bpf_object *obj)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "leak_groups"),
				 LEAKS_GROUPS_MAX);
	return user_probes_configure(probes, obj);
}

/* With a free that is not seen, every block would pass for a leak. */
static int allocators_attach(struct probes *probes, struct bpf_object *obj)
{
	int err;

	if (publish_roles(probes, obj))
		return log_error(-E2BIG, "the scope has too many different allocators. Narrow it.");
	err = user_probes_attach(probes, obj);
	if (!err && probes->attached < probes->sites.count)
		return log_error(
			-EOPNOTSUPP,
			"the kernel refused %zu of the probes on the allocator, so blocks cannot be paired; --debug-bpf names them.",
			probes->sites.count - probes->attached);
	return err;
}

const struct probe_ops probe_allocator_ops = {
	.resolve = allocators_resolve,
	.configure = allocators_configure,
	.attach = allocators_attach,
	.notice = user_copies_notice,
	.deinit = user_probes_deinit,
};
