/* The machine's block devices, and the names that users have for them. */
#pragma once

#include "bpf/bio/bio.h"
#include "core/base/vec.h"

struct disk {
	char name[BIO_DISK_SIZE];
	uint32_t device; /* as BIO_DEVICE() makes it */
	uint64_t completed, in_flight;
};

typedef VEC(struct disk) diskvec;

/* Every disk and partition in /proc/diskstats. */
void disks_read(diskvec *disks);
/* 0 for a whole disk. */
unsigned int disk_partition(const struct disk *disk);
/* If not, its counts stand still. */
bool disk_keeps_statistics(const struct disk *disk);

/* What -d takes, leaving out empty devices: kernel names, and device-mapper's own. */
void disks_list_names(strvec *names, bool as_paths);
/* One of those names, or the path of a device, with or without /dev/. Logs a failure. */
int disks_find(const char *name, uint32_t *device);
