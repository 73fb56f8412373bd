#include "core/stack/kernel_names.h"

#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "core/event/features.h"
#include "core/event/maps.h"
#include "symbols/kernel/kallsyms.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fnmatch.h>

struct named_address {
	uint64_t addr;
	UT_hash_handle hh;
	struct frame frame;
	char text[];
};

static bool ask_kernel(const struct kernel_names *names, uint64_t addr, struct kernel_name *name)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &addr, .ctx_size_in = sizeof(addr));

	return !bpf_prog_test_run_opts(names->program_fd, &run) && !run.retval &&
	       !map_lookup(names->result_fd, &(uint32_t){ 0 }, name);
}

static struct bpf_program *program_of(const struct bpf_object *obj)
{
	return bpf_object__find_program_by_name(obj, "kernel_describe");
}

int kernel_names_configure(struct bpf_object *obj)
{
	const char *lack;

	if (feature_has_helper(BPF_FUNC_snprintf))
		return 0;
	bpf_program__set_autoload(program_of(obj), false);
	lack = feature_lacks_kernel_symbols();
	return lack ? log_error(-EPERM, "%s", lack) : 0;
}

void kernel_names_init(struct kernel_names *names, const struct bpf_object *obj)
{
	*names = (struct kernel_names){
		.describe = bpf_program__autoload(program_of(obj)) ? ask_kernel : NULL,
		.program_fd = bpf_program__fd(program_of(obj)),
		.result_fd = bpf_object__find_map_fd_by_name(obj, ".data.name"),
	};
}

void kernel_names_forget(struct kernel_names *names)
{
	hash_release(names->cache, free);
	kallsyms_freep(&names->table);
	names->table = NULL;
}

/* The kernel gives these no module. A program's name begins with its tag, in hexadecimal. */
static bool is_bpf_code(const char *name)
{
	const char *tag = after_prefix(name, "bpf_prog_");

	return !fnmatch("bpf_trampoline_[0-9]*", name, 0) ||
	       (tag && strspn(tag, "0123456789abcdef") == 2 * BPF_TAG_SIZE);
}

/* The frame points into `text`, which is cut up. */
static struct frame parse(char *text)
{
	char *offset = strchr(text, '+'), *module = strchr(text, '[');
	struct frame frame = { .name = text };

	if (!offset)
		return (struct frame){};
	*offset++ = '\0';
	frame.offset = strtoull(offset, NULL, 16);
	if (module) {
		module[strcspn(module, "]")] = '\0';
		frame.object = module + 1;
	} else {
		frame.object = is_bpf_code(text) ? "bpf" : "kernel";
	}
	return frame;
}

static struct frame look_up(struct kernel_names *names, uint64_t addr, bool is_return)
{
	/* A failure is logged once, and leaves the frames without names. */
	if (!names->table) {
		names->table = kallsyms_new();
		kallsyms_add_running(names->table);
		kallsyms_seal(names->table);
	}
	return kallsyms_frame(names->table, addr, is_return);
}

struct frame kernel_names_frame(struct kernel_names *names, uint64_t addr, bool is_return)
{
	uint64_t inside = addr - is_return;
	struct named_address *cached;
	struct frame frame;

	if (!names->describe)
		return look_up(names, addr, is_return);
	HASH_FIND(hh, names->cache, &inside, sizeof(inside), cached);
	if (!cached) {
		struct kernel_name name;
		size_t length = names->describe(names, inside, &name) ?
					strnlen(name.text, sizeof(name.text)) :
					0;

		cached = xcalloc(1, sizeof(*cached) + length + 1);
		cached->addr = inside;
		cached->frame = parse(memcpy(cached->text, name.text, length));
		HASH_ADD(hh, names->cache, addr, sizeof(inside), cached);
	}
	frame = cached->frame;
	frame.addr = addr;
	frame.offset += frame.name && is_return;
	return frame;
}
