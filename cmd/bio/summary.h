/* --summary: the top processes and files, and each disk's latencies. */
#pragma once

#include "cmd/bio/files.h"
#include "cmd/bio/topn.h"
#include "core/out/output.h"

/* Fill in the first member and leave the rest zero. */
struct io_summary {
	uint32_t only_device;

	struct usage total;
	struct topn processes, files;
	struct disk_summary *disks;
	struct strbuf text;
};

/* `file` may be NULL. */
void io_summary_add(struct io_summary *summary, const struct bio_event *io,
		    const struct file_name *file);
/* Lists the first `top` by bytes and by operations. `time` is the time of day. */
void io_summary_print(struct io_summary *summary, struct output *out, uint64_t time, size_t top);
void io_summary_deinit(struct io_summary *summary);
