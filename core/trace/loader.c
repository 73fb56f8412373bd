#include "core/trace/loader.h"

#include "core/base/log.h"
#include "core/trace/features.h"

#include <bpf/bpf.h>
#include <string.h>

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

int loader_load(struct bpf_object *obj)
{
	int err = bpf_object__load(obj);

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
	return 0;
}

int loader_attach(struct bpf_object *obj, linkvec *links)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, obj) {
		const char *hook = strchr(bpf_program__section_name(program), '/');
		struct bpf_link *link;

		if (!hook || !bpf_program__autoload(program) || !bpf_program__autoattach(program))
			continue;
		link = bpf_program__attach(program);
		if (!link)
			return log_error(
				-EIO,
				"this kernel refused a probe on %s (%m). See 'ktrace doctor'.",
				hook + 1);
		vec_push(links, link);
	}
	return 0;
}

void loader_detach(linkvec *links)
{
	vec_for_each(link, links)
		bpf_link__destroy(*link);
	vec_deinit(links);
}

uint64_t loader_program_missed(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);
	int fd = bpf_program__fd(program);

	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &info, &size) ? info.recursion_misses : 0;
}

uint64_t loader_missed(const struct bpf_object *obj)
{
	struct bpf_program *program;
	uint64_t missed = 0;

	bpf_object__for_each_program(program, obj)
		missed += loader_program_missed(program);
	return missed;
}
