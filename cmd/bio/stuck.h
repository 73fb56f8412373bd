/* --stuck: finding I/O that has been in flight for too long. */
#pragma once

#include "cmd/bio/disks.h"

/* Fill in the first group of members and leave the rest zero. */
struct stuck {
	uint64_t limit; /* in ns */
	int ios_fd;	/* the kernel side's records */

	uint64_t checked; /* the time of the last search */
	/* Disks that were busy as the trace began, until we know whether they moved on. */
	diskvec busy;
	uint64_t began;
};

typedef VEC(struct bio_event) eventvec;

/*
 * Also look out for what was in flight before `now`, on `device` or, if that is 0, on any disk.
 * Only its number is known, and only if the disk completes nothing else meanwhile.
 */
void stuck_watch_earlier(struct stuck *stuck, uint32_t device, uint64_t now);
/* Add each I/O that has passed the limit since the last call, as if it had ended `now`. */
void stuck_find(struct stuck *stuck, uint64_t now, eventvec *found);
