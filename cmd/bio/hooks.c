#include "cmd/bio/hooks.h"

#include "bpf/bio/bio.h"
#include "bpf/lib/target.h"
#include "core/base/log.h"
#include "core/event/features.h"

#include <bpf/btf.h>

static struct bpf_program *program(const struct bpf_object *obj, const char *name)
{
	return bpf_object__find_program_by_name(obj, name);
}

/* Returns what the kernel lacks. Else `obj`, unless it is NULL, is fitted to the tracepoints. */
static const char *hooks_find(struct bpf_object *obj, struct bio_config *config)
{
	struct btf *types = feature_kernel_types();
	int queue_args = types ? feature_tracepoint_args(types, "block_bio_queue") : -ENOENT;
	bool has_folios = types && feature_tracepoint_args(types, "writeback_dirty_folio") > 0;
	const char *lack = NULL;

	if (queue_args < 0) {
		lack = "this kernel has no block tracepoints. Use one built with CONFIG_BLOCK and CONFIG_BPF_EVENTS.";
	} else if (!has_folios &&
		   btf__find_by_name_kind(types, "disk_part_tbl", BTF_KIND_STRUCT) > 0 &&
		   btf__find_by_name_kind(types, "hd_struct", BTF_KIND_STRUCT) < 0) {
		/* Its bios do not know their block_device yet, and its hd_struct is gone. */
		lack = "the block layer of Linux 5.11 is not supported. Use 5.10, or 5.12 or later.";
	} else if (obj) {
		config->bio_follows_queue = queue_args == 2;
		config->request_follows_queue =
			feature_tracepoint_args(types, "block_rq_issue") == 2;
		bpf_program__set_autoload(program(obj, "folio_dirtied"), has_folios);
		bpf_program__set_autoload(program(obj, "page_dirtied"), !has_folios);
	}
	btf__free(types);
	return lack;
}

const char *hooks_lack_tracepoints(void)
{
	return hooks_find(NULL, NULL);
}

int hooks_configure(struct bpf_object *obj, struct bio_config *config)
{
	const char *lack = hooks_find(obj, config);

	if (lack)
		return log_error(-EOPNOTSUPP, "%s", lack);
	bpf_program__set_autoload(program(obj, "bio_throttled"), !feature_lacks_kprobes());
	bpf_program__set_autoattach(program(obj, "fsync_began"), false);
	bpf_program__set_autoattach(program(obj, "fsync_ended"), false);
	return 0;
}

void hooks_attach_optional(struct bpf_object *obj, struct links *links)
{
	const struct bpf_program *throttled = program(obj, "bio_throttled");
	struct bpf_link *link;

	if (!loader_attach_program(obj, program(obj, "fsync_ended"), links))
		loader_attach_program(obj, program(obj, "fsync_began"), links);
	if (!bpf_program__autoload(throttled))
		return;
	/* Before 5.16 the function has no underscores, and sees the bios of every cgroup. */
	link = bpf_program__attach_kprobe(throttled, false, "__blk_throtl_bio") ?:
		       bpf_program__attach_kprobe(throttled, false, "blk_throtl_bio");
	if (link)
		vec_push(&links->others, link);
}
