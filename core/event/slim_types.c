#include "core/event/slim_types.h"

#include "core/base/log.h"
#include "core/event/features.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct slimming {
	const struct slim_types *from;
	uint32_t *copies; /* the new id of each, or 0 */
	uint32_t count;
	struct strbuf types, names;
};

/* Relocations do not look behind pointers, so the first type serves for all of them. */
#define POINTER_ID 1

/* 0 for a kind that is newer than this code. */
static size_t record_size(const struct btf_type *type)
{
	static const struct {
		uint8_t once, each;
	} tails[] = {
		[BTF_KIND_INT] = { sizeof(uint32_t) },
		[BTF_KIND_ARRAY] = { sizeof(struct btf_array) },
		[BTF_KIND_STRUCT] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_UNION] = { 0, sizeof(struct btf_member) },
		[BTF_KIND_ENUM] = { 0, sizeof(struct btf_enum) },
		[BTF_KIND_FUNC_PROTO] = { 0, sizeof(struct btf_param) },
		[BTF_KIND_VAR] = { sizeof(struct btf_var) },
		[BTF_KIND_DATASEC] = { 0, sizeof(struct btf_var_secinfo) },
		[BTF_KIND_DECL_TAG] = { sizeof(struct btf_decl_tag) },
		[BTF_KIND_ENUM64] = { 0, sizeof(struct btf_enum64) },
	};
	unsigned int kind = btf_kind(type);

	if (kind >= ARRAY_SIZE(tails))
		return 0;
	return sizeof(*type) + tails[kind].once + (size_t)tails[kind].each * btf_vlen(type);
}

static uint32_t copy_name(struct slimming *slimming, uint32_t offset)
{
	const char *name = slimming->from->strings + offset;
	uint32_t copy = slimming->names.len;

	if (!*name)
		return 0;
	strbuf_put(&slimming->names, name, strlen(name) + 1);
	return copy;
}

/* A type is written, and numbered, after those that it is made of. Returns its new id. */
static uint32_t copy_type(struct slimming *slimming, uint32_t id)
{
	const struct btf_type *type =
		id < slimming->from->kernel.count ? slimming->from->kernel.items[id] : NULL;
	_cleanup_(freep) struct btf_type *copy = NULL;

	if (!type || slimming->copies[id])
		return type ? slimming->copies[id] : 0;
	if (btf_is_ptr(type))
		return POINTER_ID;
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(slimming, type->type);

	copy = xmemdup(type, record_size(type));
	copy->name_off = copy_name(slimming, type->name_off);
	for (int i = 0; i < btf_vlen(type); i++) {
		if (btf_is_composite(type)) {
			btf_members(copy)[i].name_off =
				copy_name(slimming, btf_members(type)[i].name_off);
			btf_members(copy)[i].type = copy_type(slimming, btf_members(type)[i].type);
		} else if (btf_is_enum(type)) {
			btf_enum(copy)[i].name_off =
				copy_name(slimming, btf_enum(type)[i].name_off);
		} else if (btf_is_enum64(type)) {
			btf_enum64(copy)[i].name_off =
				copy_name(slimming, btf_enum64(type)[i].name_off);
		}
	}
	if (btf_is_array(type)) {
		btf_array(copy)->type = copy_type(slimming, btf_array(type)->type);
		btf_array(copy)->index_type = copy_type(slimming, btf_array(type)->index_type);
	}
	strbuf_put(&slimming->types, copy, record_size(type));
	return slimming->copies[id] = ++slimming->count;
}

static bool is_searched_for(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
}

static void copy_named_types(struct slimming *slimming, const struct btf *own)
{
	_cleanup_(strvec_deinit) strvec names = {};

	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);
		const char *name = btf__name_by_offset(own, type->name_off);
		const char *flavour = strstr(name, "___");

		if (is_searched_for(type))
			vec_push(&names,
				 xstrndup(name, flavour ? (size_t)(flavour - name) : SIZE_MAX));
	}
	strvec_sort(&names);
	for (uint32_t id = 1; id < slimming->from->kernel.count; id++) {
		const struct btf_type *type = slimming->from->kernel.items[id];
		const char *name = slimming->from->strings + type->name_off;

		if (is_searched_for(type) && strvec_has(&names, name))
			copy_type(slimming, id);
	}
}

/* Types after one of an unknown kind are out of reach, as they would be for libbpf. */
static void list_kernel_types(struct slim_types *types, const struct btf_header *header)
{
	const char *body = (const char *)header + header->hdr_len;
	const char *at = body + header->type_off, *end = at + header->type_len;

	types->strings = body + header->str_off;
	vec_push(&types->kernel, NULL);
	for (size_t size; at < end && (size = record_size((const void *)at)); at += size)
		vec_push(&types->kernel, (const void *)at);
}

static int write_slim(const struct slim_types *types, const struct btf *own)
{
	const struct btf_type pointer = { .info = BTF_KIND_PTR << 24 };
	struct btf_header header = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header) };
	struct slimming slimming = { .from = types, .count = POINTER_ID };
	bool written;

	slimming.copies = xcalloc(types->kernel.count, sizeof(*slimming.copies));
	strbuf_put(&slimming.types, &header, sizeof(header));
	strbuf_put(&slimming.types, &pointer, sizeof(pointer));
	strbuf_putc(&slimming.names, '\0');
	copy_named_types(&slimming, own);

	header.type_len = header.str_off = slimming.types.len - sizeof(header);
	header.str_len = slimming.names.len;
	memcpy(slimming.types.data, &header, sizeof(header));
	strbuf_put(&slimming.types, slimming.names.data, slimming.names.len);
	written = write(types->fd, slimming.types.data, slimming.types.len) ==
		  (ssize_t)slimming.types.len;
	strbuf_deinit(&slimming.types);
	strbuf_deinit(&slimming.names);
	free(slimming.copies);
	if (!written)
		return log_error(
			-ENOSPC,
			"there is no room for a copy of the kernel's types. Raise 'ulimit -f', or free some memory.");
	return 0;
}

int slim_types_read_kernel(struct slim_types *types)
{
	_cleanup_(closep) int fd = open(KERNEL_BTF, O_RDONLY | O_CLOEXEC);
	struct stat file;
	void *mapped;
	int err;

	if (fd < 0 || fstat(fd, &file))
		return log_errno("cannot open " KERNEL_BTF);
	mapped = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (mapped != MAP_FAILED) {
		types->mapped = mapped;
		types->mapped_size = file.st_size;
	} else {
		strbuf_reserve(&types->copy, file.st_size);
		err = strbuf_read_fd(&types->copy, fd, file.st_size);
		if (err)
			return log_error(err, "cannot read " KERNEL_BTF ": %s", strerror(-err));
	}
	list_kernel_types(types, types->mapped ?: types->copy.data);
	return 0;
}

const struct bpf_object_open_opts *slim_types_init(struct slim_types *types)
{
	types->fd = memfd_create("types", MFD_CLOEXEC);
	snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	types->options = (struct bpf_object_open_opts){ .sz = sizeof(types->options),
							.btf_custom_path = types->path };
	return &types->options;
}

int slim_types_fill(struct slim_types *types, const struct bpf_object *obj)
{
	/* A program that is yet to be launched must inherit the setting as it was. */
	sighandler_t before = signal(SIGXFSZ, SIG_IGN);
	int err = types->kernel.count ? 0 : slim_types_read_kernel(types);

	err = err ?: write_slim(types, bpf_object__btf(obj));
	signal(SIGXFSZ, before);
	return err;
}

uint32_t slim_types_find(const struct slim_types *types, unsigned int kind, const char *name)
{
	for (uint32_t id = 1; id < types->kernel.count; id++) {
		const struct btf_type *type = types->kernel.items[id];

		if (btf_kind(type) == kind && !strcmp(types->strings + type->name_off, name))
			return id;
	}
	return 0;
}

/* Its type is a pointer to a function, whose first parameter is the probe's own. */
unsigned int slim_types_tracepoint_args(const struct slim_types *types, const char *event)
{
	_cleanup_(freep) char *name = xasprintf("btf_trace_%s", event);
	const struct btf_type *const *all = types->kernel.items;
	uint32_t id = slim_types_find(types, BTF_KIND_TYPEDEF, name);

	return id ? btf_vlen(all[all[all[id]->type]->type]) - 1 : 0;
}

void slim_types_forget_kernel(struct slim_types *types)
{
	if (types->mapped)
		munmap(TAKE_PTR(types->mapped), types->mapped_size);
	strbuf_deinit(&types->copy);
	vec_deinit(&types->kernel);
}

void slim_types_deinit(struct slim_types *types)
{
	slim_types_forget_kernel(types);
	if (TAKE(types->options.sz, 0))
		closep(&types->fd);
}
