/* The structures of the device mapper's requests, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_dm_ioctl {
	uint32_t version[3], data_size, data_start, target_count;
	int32_t open_count;
	uint32_t flags, event_nr, padding;
	uint64_t dev;
	char name[128], uuid[129], data[7];
};

struct uapi_dm_target_spec {
	uint64_t sector_start, length;
	int32_t status;
	uint32_t next;
	char target_type[16];
};

struct uapi_dm_target_deps {
	uint32_t count, padding;
	uint64_t dev[];
};

struct uapi_dm_name_list {
	uint64_t dev;
	uint32_t next;
	char name[];
};

struct uapi_dm_target_versions {
	uint32_t next, version[3];
	char name[];
};

struct uapi_dm_target_msg {
	uint64_t sector;
	char message[];
};
