/* For LD_PRELOAD: have libbpf give a program's handler larger options, as later releases do. */
#define _GNU_SOURCE
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <dlfcn.h>
#include <string.h>

static libbpf_prog_prepare_load_fn_t handler;

static int prepare(struct bpf_program *program, struct bpf_prog_load_opts *options, long cookie)
{
	struct {
		struct bpf_prog_load_opts known;
		char added[64];
	} larger = {};
	size_t size = options->sz < sizeof(*options) ? options->sz : sizeof(*options);
	size_t own = options->sz;
	int err;

	memcpy(&larger, options, size);
	larger.known.sz = sizeof(larger);
	err = handler(program, &larger.known, cookie);
	memcpy(options, &larger, size);
	options->sz = own;
	return err;
}

int libbpf_register_prog_handler(const char *section, enum bpf_prog_type type,
				 enum bpf_attach_type attach_type,
				 const struct libbpf_prog_handler_opts *options)
{
	typeof(libbpf_register_prog_handler) *real = dlsym(RTLD_NEXT, __func__);
	struct libbpf_prog_handler_opts wrapped = *options;

	handler = options->prog_prepare_load_fn;
	wrapped.prog_prepare_load_fn = prepare;
	return real(section, type, attach_type, &wrapped);
}
