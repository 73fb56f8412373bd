#include "cmd/bio/inflight.h"

#include "cmd/bio/disks.h"
#include "core/event/maps.h"

#include <errno.h>

#define BATCH 256

static bool is_awaited(const struct bio_io *io)
{
	return io->row.cause.wanted &&
	       (io->row.event.flags & (BIO_ON_DISK | BIO_REPORTED)) == BIO_ON_DISK;
}

void inflight_read(int ios_fd, inflightvec *awaited)
{
	struct bio_io ios[BATCH];
	uint64_t keys[BATCH];
	uint32_t position;
	int err = 0;

	for (void *from = NULL; !err; from = &position) {
		uint32_t count = BATCH;

		err = map_lookup_batch(ios_fd, from, &position, keys, ios, &count);
		for (uint32_t i = 0; (!err || err == -ENOENT) && i < count; i++)
			if (is_awaited(&ios[i]))
				vec_push(awaited, ios[i]);
	}
}

/* The disks are read first, since the probe runs before a request leaves their accounts. */
uint64_t inflight_count_missed(int ios_fd, uint64_t now)
{
	_cleanup_(vec_deinitp) inflightvec awaited = {};
	_cleanup_(vec_deinitp) diskvec disks = {};
	uint64_t missed = 0;

	disks_read(&disks);
	inflight_read(ios_fd, &awaited);
	vec_for_each(disk, &disks) {
		uint64_t left = 0;

		if (disk->in_flight)
			continue;
		vec_for_each(io, &awaited)
			left += io->disk == disk->device && !(io->row.event.flags & BIO_VOLUME) &&
				io->row.issued && io->row.issued < now;
		if (left && disk_keeps_statistics(disk))
			missed += left;
	}
	return missed;
}
