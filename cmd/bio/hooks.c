#include "cmd/bio/hooks.h"

#include "bpf/bio/bio.h"
#include "bpf/lib/target.h"
#include "core/base/log.h"
#include "core/event/features.h"

#include "bio.bpf.skel.h"

#include <bpf/btf.h>

/* Returns what the kernel lacks. Else `bpf`, unless it is NULL, is fitted to the tracepoints. */
static const char *hooks_find(struct bio_bpf *bpf)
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
	} else if (bpf) {
		bpf->rodata->bio_follows_queue = queue_args == 2;
		bpf->rodata->request_follows_queue =
			feature_tracepoint_args(types, "block_rq_issue") == 2;
		bpf_program__set_autoload(bpf->progs.folio_dirtied, has_folios);
		bpf_program__set_autoload(bpf->progs.page_dirtied, !has_folios);
	}
	btf__free(types);
	return lack;
}

const char *hooks_lack_tracepoints(void)
{
	return hooks_find(NULL);
}

int hooks_configure(struct bio_bpf *bpf)
{
	const char *lack = hooks_find(bpf);

	if (lack)
		return log_error(-EOPNOTSUPP, "%s", lack);
	bpf_program__set_autoload(bpf->progs.bio_throttled, !feature_lacks_kprobes());
	bpf_program__set_autoattach(bpf->progs.fsync_began, false);
	bpf_program__set_autoattach(bpf->progs.fsync_ended, false);
	return 0;
}

void hooks_attach_optional(struct bio_bpf *bpf, struct links *links)
{
	const struct bpf_program *throttled = bpf->progs.bio_throttled;
	struct bpf_link *link;

	if (!loader_attach_program(bpf->obj, bpf->progs.fsync_ended, links))
		loader_attach_program(bpf->obj, bpf->progs.fsync_began, links);
	if (!bpf_program__autoload(throttled))
		return;
	/* Before 5.16 the function has no underscores, and sees the bios of every cgroup. */
	link = bpf_program__attach_kprobe(throttled, false, "__blk_throtl_bio") ?:
		       bpf_program__attach_kprobe(throttled, false, "blk_throtl_bio");
	if (link)
		vec_push(&links->others, link);
}
