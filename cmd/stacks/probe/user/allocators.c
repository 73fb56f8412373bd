/*
 * The probes of --leaks: on the entries and the returns of every allocator in the scope.
 *
 * The kernel's return probe replaces the return address on the stack, and an exception that meets
 * that ends the program. A probe on each return instruction changes nothing, but takes two traps.
 * So the C library's heap functions, which throw nothing and are the busiest, get the former, and
 * all others the latter.
 */
#include "bpf/stacks/leaks.h"
#include "cmd/stacks/probe/user/exits.h"
#include "cmd/stacks/probe/user/user.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/maps.h"
#include "symbols/elf/dynamic.h"

#include <bpf/libbpf.h>
#include <sys/utsname.h>

/* No real file comes near these. */
#define FUNCTIONS_MAX 256
#define INSTRUCTIONS_MAX (1 << 18)

struct allocator_site {
	uint64_t addr;
	const char *name;
	enum leak_role role;
};

typedef VEC(struct allocator_site) allocator_sites;

/* Of one address, whatever its names. */
struct allocator_function {
	const struct symbol *symbol;
	enum leak_role role;
	bool of_libc;
};

/* The sites of one file, while they are being found. */
struct allocator {
	struct object *object;
	struct unwind_tables *tables;
	size_t budget;
	VEC(struct allocator_function) functions;
	allocator_sites probes, return_probes;
	const char *incomplete; /* a function that has ways out without a probe */
};

static void allocator_deinit(struct allocator *allocator)
{
	tables_free(allocator->tables);
	vec_deinit(&allocator->functions);
	vec_deinit(&allocator->probes);
	vec_deinit(&allocator->return_probes);
}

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
		[ALLOC_ESCAPE] = WORDS("__cxa_throw", "__cxa_rethrow", "longjmp", "siglongjmp",
				       "__longjmp_chk", "setcontext", "swapcontext"),
		[ALLOC_MALLOC] = WORDS("malloc", "valloc", "pvalloc", "mallocx"),
		[ALLOC_CALLOC] = WORDS("calloc"),
		[ALLOC_REALLOC] = WORDS("realloc", "rallocx"),
		[ALLOC_MEMALIGN] = WORDS("memalign", "aligned_alloc"),
		[ALLOC_POSIX_MEMALIGN] = WORDS("posix_memalign"),
		[ALLOC_MMAP] = WORDS("mmap", "mmap64", "__mmap"),
		[ALLOC_MREMAP] = WORDS("mremap", "__mremap"),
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

/* The function that a PLT's stub leads to, or "". */
static char *name_stub(struct object *object, uint64_t stub)
{
	struct frame frame = {};

	if (stub)
		object_resolve(object, stub, RESOLVE_MANGLED, &frame, 1);
	if (!frame.name || !ends_with(frame.name, "@plt"))
		return xstrdup("");
	return xstrndup(frame.name, strlen(frame.name) - strlen("@plt"));
}

/* Another allocator has probes of its own. A calloc may end in memset, a realloc in memcpy. */
static void add_unknown_exit(struct allocator *allocator, const char *name,
			     struct unknown_exit exit)
{
	_cleanup_(freep) char *callee = name_stub(allocator->object, exit.stub);

	if (is_one_of(callee, WORDS("memset", "memcpy", "memmove")))
		vec_push(&allocator->probes, { exit.addr, name, ALLOC_TAIL_CALL });
	else if (!role_of(callee))
		allocator->incomplete = allocator->incomplete ?: name;
}

/*
 * No exception gets past code without unwind information either. A signal handler may call mmap,
 * and on its own stack a second return probe makes the kernel forget the first, which is fatal.
 */
static void add_returns(struct allocator *allocator, const struct allocator_function *function,
			uint64_t entry)
{
	const struct symbol *symbol = function->symbol;
	struct object *object = allocator->object;
	struct function_exits exits = {};
	bool never_throws = function->of_libc ||
			    tables_find(allocator->tables, object, symbol->addr).kind == RULE_NONE;
	bool may_replace = never_throws && return_probes_are_safe();
	bool replaces = may_replace && function->of_libc && function->role < ALLOC_MMAP;

	if (!replaces)
		user_probe_find_exits(allocator->tables, object, symbol->addr, function->of_libc,
				      &allocator->budget, &exits);
	if (replaces || (may_replace && exits.unknown.count)) {
		vec_push(&allocator->return_probes, { entry, symbol->name });
	} else {
		vec_for_each(addr, &exits.returns)
			vec_push(&allocator->probes, { *addr, symbol->name, ALLOC_RETURN });
		vec_for_each(exit, &exits.unknown)
			add_unknown_exit(allocator, symbol->name, *exit);
	}
	vec_deinit(&exits.returns);
	vec_deinit(&exits.unknown);
}

static bool add_function(struct allocator *allocator, const struct allocator_function *function)
{
	const struct symbol *symbol = function->symbol;
	uint64_t entry = symbol->addr;

	if (!user_probe_place(allocator->object, &entry, symbol->size))
		return false;
	user_probe_place_cheaply(allocator->object, &entry, symbol->addr + symbol->size - entry,
				 function->role == ALLOC_FREE ? 1 : 4);
	vec_push(&allocator->probes, { entry, symbol->name, function->role });
	if (function->role > ALLOC_RETURN)
		add_returns(allocator, function, entry);
	return true;
}

static bool is_cxx_library(const struct object *object)
{
	return is_named(object, WORDS("stdc++", "c++", "c++abi"));
}

/* The C++ library's new only calls malloc, but the aligned one first rounds the size up. */
static void take_symbol(struct allocator *allocator, const struct symbol *symbol)
{
	struct allocator_function function = { symbol, role_of(symbol->name) };
	const struct object *object = allocator->object;
	const GElf_Phdr *segment;

	if (!function.role || symbol->type != STT_FUNC)
		return;
	segment = elf_file_segment_at(object->file, symbol->addr);
	if (!segment || !(segment->p_flags & PF_X))
		return;
	if (is_cxx_library(object) && function.role != ALLOC_ESCAPE &&
	    strcmp(symbol->name, "_ZnwmSt11align_val_t"))
		return;
	/* In a static program, the C library's functions are known by their reserved aliases. */
	function.of_libc = starts_with(symbol->name, "__") ||
			   (is_named(object, WORDS("c")) && strstr(basename(object->path), ".so"));
	vec_for_each(alias, &allocator->functions) {
		if (alias->symbol->addr == symbol->addr) {
			alias->of_libc |= function.of_libc;
			return;
		}
	}
	vec_push(&allocator->functions, function);
}

static bool is_exit(enum leak_role role)
{
	return role == ALLOC_RETURN || role == ALLOC_TAIL_CALL;
}

static int compare_places(const void *left, const void *right)
{
	const struct allocator_site *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: COMPARE(is_exit(a->role), is_exit(b->role));
}

/* Functions share code. Where one begins with a return, its entry is what counts. */
static void drop_repeats(allocator_sites *sites)
{
	size_t kept = 0;

	vec_sort(sites, compare_places);
	vec_for_each(site, sites)
		if (!kept || sites->items[kept - 1].addr != site->addr)
			sites->items[kept++] = *site;
	sites->count = kept;
}

/* A static program may have its symbols in a debug file, but no other is looked for. */
static bool find_sites(struct allocator *allocator, struct symtab *own)
{
	const struct symtab *symtab = own;

	symtab_add_file(own, allocator->object->file);
	if (!own->symbols.count)
		symtab = object_symtab(allocator->object);
	vec_for_each(symbol, &symtab->symbols) {
		take_symbol(allocator, symbol);
		if (allocator->functions.count > FUNCTIONS_MAX)
			return false;
	}
	vec_for_each(function, &allocator->functions)
		if (!add_function(allocator, function))
			return false;
	drop_repeats(&allocator->probes);
	drop_repeats(&allocator->return_probes);
	return allocator->budget &&
	       allocator->probes.count + allocator->return_probes.count <= PROBES_MAX;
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

/* The loader's allocations are no part of the program. */
static bool is_loader(const struct object *object)
{
	const char *name = basename(object->path);

	return strstr(name, ".so") &&
	       (starts_with(name, "ld-linux") || is_named(object, WORDS("ld")));
}

/* Returns how many of its functions are an allocator's own. */
static size_t add_allocator(struct probes *probes, struct object *object)
{
	_cleanup_(allocator_deinit) struct allocator allocator = { object, tables_new(),
								   INSTRUCTIONS_MAX };
	_cleanup_(symtab_deinit) struct symtab own = {};
	const struct user_probes *state = probes->state;
	size_t before = probes->sites.count, count = 0;

	if (object->file->header.e_machine != ARCH_ELF_MACHINE || is_loader(object))
		return 0;
	if (!find_sites(&allocator, &own)) {
		log_note(
			"the allocator in %s is too large or too odd to be probed safely, so its blocks are not followed.",
			object->path);
		return 0;
	}
	if (allocator.incomplete)
		log_note(
			"%s in %s may leave by a way that cannot be probed safely. Unless that leads to another allocator, those blocks are missing.",
			allocator.incomplete, object->path);
	vec_for_each(site, &allocator.return_probes)
		user_probes_add(probes, object, xstrdup(site->name), site->addr, 0);
	for (size_t i = before; i < probes->sites.count; i++)
		probes->sites.items[i].at_return = true;
	if (allocator.probes.count)
		add_groups(probes, object, &allocator.probes);
	if (state->obj && publish_roles(probes, state->obj))
		probe_sites_deinit(&probes->sites);
	vec_for_each(function, &allocator.functions)
		count += function->role != ALLOC_ESCAPE && !is_cxx_library(object);
	return count;
}

/* Any other file that has no allocator gets its memory from one that has. */
bool allocator_is_hidden(const struct object *object)
{
	_cleanup_(dynamic_deinit) struct dynamic dynamic = {};
	const struct elf_file *file = object->file;

	if (is_loader(object))
		return false;
	if (elf_file_is_compat(file))
		return true;
	dynamic_read(&dynamic, file);
	return file->header.e_entry && !dynamic.needed.count &&
	       !elf_file_segment(file, PT_INTERP) && !strstr(basename(object->path), ".so");
}

static char *explain_hidden(const struct object *object)
{
	if (elf_file_is_compat(object->file))
		return xasprintf(
			"%s is 32-bit code, whose allocations cannot be followed. The pattern c:malloc counts its calls.",
			object->path);
	return xasprintf(
		"found no malloc or mmap to probe in %s. A static program needs its symbols or its debug file, and one in pure Go has neither function: use its own heap profile.",
		object->path);
}

static int allocators_resolve(struct probes *probes)
{
	struct user_probes *state = probes->state = xnew(struct user_probes);
	_cleanup_(freep) char *hidden = NULL;
	bool any = false;

	state->program = "on_allocator";
	state->add_sites = add_allocator;
	libraries_find_all(&state->libraries, probes->request.scope,
			   probes->request.symbolizer_flags);
	vec_for_each(object, &state->libraries.objects) {
		if (add_allocator(probes, *object))
			any = true;
		else if (!hidden && allocator_is_hidden(*object))
			hidden = explain_hidden(*object);
	}
	if (!any)
		return log_error(
			-ENOENT, "%s",
			hidden ?:
				"found no malloc or mmap to probe. Check that the process is alive, and is no kernel thread.");
	if (hidden)
		log_note("%s", hidden);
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
