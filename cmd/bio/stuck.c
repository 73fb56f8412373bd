#include "cmd/bio/stuck.h"

#include "cmd/bio/inflight.h"

#include <string.h>

void stuck_watch_earlier(struct stuck *stuck, uint32_t device, uint64_t now)
{
	_cleanup_(vec_deinitp) diskvec disks = {};

	stuck->began = now;
	disks_read(&disks);
	vec_for_each(disk, &disks)
		if (disk->in_flight && (device ? disk->device == device : !disk_partition(disk)))
			vec_push(&stuck->busy, *disk);
}

static void find_earlier(struct stuck *stuck, uint64_t now, eventvec *found)
{
	_cleanup_(vec_deinitp) diskvec disks = {};

	disks_read(&disks);
	vec_for_each(then, &stuck->busy) {
		vec_for_each(disk, &disks) {
			struct bio_event io = { .event.time = now };

			if (disk->device != then->device || disk->completed != then->completed)
				continue;
			memcpy(io.disk, disk->name, sizeof(io.disk));
			for (uint64_t i = 0; i < MIN(disk->in_flight, then->in_flight); i++)
				vec_push(found, io);
		}
	}
	vec_deinit(&stuck->busy);
}

/* Going by when it was submitted, which never changes, reports each I/O exactly once. */
static bool is_newly_stuck(const struct stuck *stuck, const struct bio_io *io, uint64_t now)
{
	uint64_t due = io->submitted + stuck->limit;

	return due > stuck->checked && due <= now;
}

static int oldest_first(const void *left, const void *right)
{
	const struct bio_event *a = left, *b = right;

	return COMPARE(a->queued, b->queued);
}

void stuck_find(struct stuck *stuck, uint64_t now, eventvec *found)
{
	_cleanup_(vec_deinitp) inflightvec awaited = {};

	if (stuck->busy.count && now >= stuck->began + stuck->limit)
		find_earlier(stuck, now, found);
	inflight_read(stuck->ios_fd, &awaited);
	vec_for_each(io, &awaited) {
		io->row.event.time = now;
		if (is_newly_stuck(stuck, io, now))
			vec_push(found, io->row);
	}
	stuck->checked = now;
	vec_sort(found, oldest_first);
}
