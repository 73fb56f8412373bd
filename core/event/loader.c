#include "core/event/loader.h"

#include "core/arch/arch.h"
#include "core/base/log.h"
#include "core/event/features.h"
#include "core/os/verifier.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zstd.h>

static int print_if_verbose(enum libbpf_print_level level, const char *format, va_list args)
{
	return log_verbose ? vfprintf(stderr, format, args) : 0;
}

void loader_init_log(void)
{
	libbpf_set_print(print_if_verbose);
}

int loader_check(void)
{
	const char *lack = feature_lacks_bpf() ?: feature_lacks_btf();

	return lack ? log_error(-EPERM, "%s", lack) : 0;
}

/* Older kernels may have no atomic instruction that orders, and refuse the one in fence(). */
static void weaken_fences(char *image)
{
	const Elf64_Ehdr *header = (void *)image;
	const Elf64_Shdr *sections = (void *)(image + header->e_shoff);

	for (const Elf64_Shdr *each = sections; each < sections + header->e_shnum; each++) {
		struct bpf_insn *code = (void *)(image + each->sh_offset);

		for (size_t i = 0;
		     each->sh_flags & SHF_EXECINSTR && i < each->sh_size / sizeof(*code); i++)
			if (code[i].code == (BPF_STX | BPF_ATOMIC | BPF_W) &&
			    code[i].imm == (BPF_XOR | BPF_FETCH))
				code[i].imm = BPF_ADD;
	}
}

struct bpf_object *loader_open(const struct bpf_image *image,
			       const struct bpf_object_open_opts *options)
{
	size_t size = ZSTD_getFrameContentSize(image->data, image->size);
	_cleanup_(freep) void *elf = xmalloc(size);
	struct bpf_object_open_opts named = *options;

	ZSTD_decompress(elf, size, image->data, image->size);
	if (ARCH_REORDERS && !feature_has_fetching_atomics())
		weaken_fences(elf);
	named.object_name = image->name;
	return bpf_object__open_mem(elf, size, &named);
}

/* libbpf does this only when it loads a skeleton, not an object. */
static int share_variables(struct bpf_object *obj)
{
	struct bpf_map *bss = bpf_object__find_map_by_name(obj, ".bss");
	void *private;
	size_t size;

	if (!bss || !(bpf_map__map_flags(bss) & BPF_F_MMAPABLE))
		return 0;
	private = (void *)bpf_map__initial_value(bss, &size);
	if (mmap(private, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, bpf_map__fd(bss),
		 0) == MAP_FAILED)
		return log_errno("cannot map the probes' variables");
	return 0;
}

int loader_load(struct bpf_object *obj, struct slim_types *types)
{
	struct bpf_map *page = bpf_object__find_map_by_name(obj, ".rodata.page");
	int err = 0;

	if (page)
		bpf_map__set_initial_value(page, &(long){ getpagesize() }, sizeof(long));
	if (types) {
		err = slim_types_fill(types, obj) ?: tracepoints_configure(obj, types);
		slim_types_forget_kernel(types);
	}
	if (err)
		return err;
	err = verifier_load(obj);
	if (err == -ENOMEM || err == -EMFILE)
		return log_error(
			err,
			"cannot load the BPF programs: %s. Raise the limit (ulimit, or the cgroup's), or free some.",
			strerror(-err));
	if (err)
		return log_error(
			err,
			"this kernel refused the BPF programs (%s). See 'ktrace doctor'; if that finds nothing, report it with the output of --debug-bpf.",
			strerror(-err));
	return share_variables(obj);
}

void *loader_map_memory(const struct bpf_object *obj, const char *name, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_object__find_map_fd_by_name(obj, name), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

static const char *hook_of(const struct bpf_program *program)
{
	const char *slash = strchr(bpf_program__section_name(program), '/');

	return slash ? slash + 1 : NULL;
}

int loader_attach_program(struct bpf_object *obj, const struct bpf_program *program,
			  struct links *links)
{
	struct bpf_link *link;

	if (bpf_program__type(program) == BPF_PROG_TYPE_RAW_TRACEPOINT)
		return tracepoint_attach(obj, program, hook_of(program), &links->tracepoints);
	link = bpf_program__attach(program);
	if (!link)
		return -errno;
	vec_push(&links->others, link);
	return 0;
}

static int explain_refusal(const char *hook, int err)
{
	return log_error(-EIO, "this kernel refused a probe on %s (%s). See 'ktrace doctor'.", hook,
			 strerror(-err));
}

int loader_attach_to(struct bpf_object *obj, const struct bpf_program *program, const char *event,
		     uint8_t tag, struct links *links)
{
	int err = tracepoint_attach_tagged(obj, program, event, tag, &links->tracepoints);

	return err ? explain_refusal(event, err) : 0;
}

int loader_attach(struct bpf_object *obj, struct links *links)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, obj) {
		int err;

		if (!hook_of(program) || !bpf_program__autoload(program) ||
		    !bpf_program__autoattach(program))
			continue;
		err = loader_attach_program(obj, program, links);
		if (err)
			return explain_refusal(hook_of(program), err);
	}
	tracepoints_begin(obj);
	return 0;
}

void loader_detach(struct links *links)
{
	vec_for_each(link, &links->others)
		bpf_link__destroy(*link);
	vec_deinit(&links->others);
	fds_close(&links->tracepoints);
}

/* From Linux 6.1, which also brought this type of map. */
bool loader_probes_allocate(void)
{
	static int answer = -1;

	if (answer < 0)
		answer = libbpf_probe_bpf_map_type(BPF_MAP_TYPE_USER_RINGBUF, NULL) == 1;
	return answer;
}

/*
 * A probe allocates from a cache of a few elements. PREEMPT_RT refills that in a thread, which any
 * real-time task keeps waiting, and at times an ordinary one.
 */
static bool hashes_grow(void)
{
	struct utsname kernel;

	uname(&kernel);
	return loader_probes_allocate() && !strstr(kernel.version, "PREEMPT_RT");
}

uint32_t loader_capacity(uint32_t on_demand, uint32_t set_aside)
{
	return hashes_grow() ? on_demand : set_aside;
}

void loader_size_hash(struct bpf_map *map, uint32_t capacity)
{
	bpf_map__set_max_entries(map, capacity);
	bpf_map__set_map_flags(map, hashes_grow() ? BPF_F_NO_PREALLOC : 0);
}
