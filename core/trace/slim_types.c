#include "core/trace/slim_types.h"

#include "core/base/log.h"
#include "core/base/vec.h"
#include "core/trace/features.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

DEFINE_CLEANUP(struct btf *, btf__free);

struct slimming {
	const struct btf *kernel;
	struct btf *slim;
	uint32_t *copies; /* the slim id of each kernel type, or 0 */
	uint32_t pointer; /* relocations do not look behind pointers, so one serves for all */
};

static bool is_searched_for(const struct btf_type *type)
{
	return type->name_off && (btf_is_composite(type) || btf_is_any_enum(type));
}

static struct btf_type *editable(const struct btf *types, uint32_t id)
{
	return (struct btf_type *)btf__type_by_id(types, id);
}

/* Adding a type may move the others, so no pointer to a copy is kept across a call. */
static uint32_t copy_type(struct slimming *slimming, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(slimming->kernel, id);
	uint32_t inner;
	int copy;

	if (!id || slimming->copies[id])
		return slimming->copies[id];
	if (btf_is_ptr(type))
		return slimming->pointer;
	if (btf_is_mod(type) || btf_is_typedef(type))
		return copy_type(slimming, type->type);
	copy = btf__add_type(slimming->slim, slimming->kernel, type);
	if (copy < 0)
		out_of_memory();
	slimming->copies[id] = copy;

	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		inner = copy_type(slimming, btf_members(type)[i].type);
		btf_members(editable(slimming->slim, copy))[i].type = inner;
	}
	if (btf_is_array(type)) {
		inner = copy_type(slimming, btf_array(type)->type);
		btf_array(editable(slimming->slim, copy))->type = inner;
		inner = copy_type(slimming, btf_array(type)->index_type);
		btf_array(editable(slimming->slim, copy))->index_type = inner;
	}
	return copy;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void copy_named_types(struct slimming *slimming, const struct btf *own)
{
	_cleanup_(strvec_deinit) strvec names = {};
	uint32_t count = btf__type_cnt(slimming->kernel);

	for (uint32_t id = 1; id < btf__type_cnt(own); id++) {
		const struct btf_type *type = btf__type_by_id(own, id);
		const char *name = btf__name_by_offset(own, type->name_off);
		const char *flavour = strstr(name, "___");

		if (is_searched_for(type))
			vec_push(&names,
				 xstrndup(name, flavour ? (size_t)(flavour - name) : SIZE_MAX));
	}
	vec_sort(&names, compare_names);
	for (uint32_t id = 1; names.count && id < count; id++) {
		const struct btf_type *type = btf__type_by_id(slimming->kernel, id);
		const char *name;

		if (!is_searched_for(type))
			continue;
		name = btf__name_by_offset(slimming->kernel, type->name_off);
		if (bsearch(&name, names.items, names.count, sizeof(name), compare_names))
			copy_type(slimming, id);
	}
}

static int write_types(int fd, const struct btf *own)
{
	_cleanup_(btf__freep) struct btf *kernel = feature_kernel_types(), *slim = btf__new_empty();
	_cleanup_(freep) uint32_t *copies = NULL;
	const void *data;
	uint32_t size;

	if (!kernel || !slim)
		return log_errno("cannot read the kernel's types");
	copies = xcalloc(btf__type_cnt(kernel), sizeof(*copies));
	copy_named_types(&(struct slimming){ kernel, slim, copies, btf__add_ptr(slim, 0) }, own);
	data = btf__raw_data(slim, &size);
	if (!data || write(fd, data, size) != size)
		return log_errno("cannot copy the kernel's types");
	return 0;
}

int slim_types_open(struct bpf_object **obj, int *types, const void *image, size_t size)
{
	char path[32];
	struct bpf_object_open_opts options = { .sz = sizeof(options), .btf_custom_path = path };

	*types = memfd_create("types", MFD_CLOEXEC);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", *types);
	*obj = *types < 0 ? NULL : bpf_object__open_mem(image, size, &options);
	if (!*obj)
		return log_errno("cannot open the BPF programs");
	return write_types(*types, bpf_object__btf(*obj));
}
