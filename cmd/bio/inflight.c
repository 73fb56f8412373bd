#include "cmd/bio/inflight.h"

#include "cmd/bio/disks.h"
#include "core/event/maps.h"

static bool is_awaited(const struct bio_io *io)
{
	return io->row.cause.wanted &&
	       (io->row.event.flags & (BIO_ON_DISK | BIO_REPORTED)) == BIO_ON_DISK;
}

static void keep_if_awaited(void *context, const void *key, const void *value)
{
	const struct bio_io *io = value;

	if (is_awaited(io))
		vec_push((inflightvec *)context, *io);
}

void inflight_read(int ios_fd, inflightvec *awaited)
{
	map_for_each(ios_fd, sizeof(uint64_t), sizeof(struct bio_io), keep_if_awaited, awaited);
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
