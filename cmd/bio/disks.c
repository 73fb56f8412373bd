#include "cmd/bio/disks.h"

#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "core/base/text.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

/* The numbers after the name in a line of /proc/diskstats. */
enum {
	STAT_READS = 0,
	STAT_WRITES = 4,
	STAT_IN_FLIGHT = 8,
	STAT_DISCARDS = 11,
	STATS
};

static uint64_t next_number(char **line)
{
	return strtoull(*line, line, 10);
}

void disks_read(diskvec *disks)
{
	_cleanup_(fclosep) FILE *file = fopen("/proc/diskstats", "re");
	_cleanup_(freep) char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *rest = line;
		uint64_t major = next_number(&rest), minor = next_number(&rest), stats[STATS];
		struct disk disk = { .device = BIO_DEVICE(major, minor) };

		snprintf(disk.name, sizeof(disk.name), "%s", strtok_r(rest, " ", &rest) ?: "");
		for (int i = 0; i < STATS; i++)
			stats[i] = next_number(&rest);
		disk.completed = stats[STAT_READS] + stats[STAT_WRITES] + stats[STAT_DISCARDS];
		disk.in_flight = stats[STAT_IN_FLIGHT];
		vec_push(disks, disk);
	}
}

/* A file of its folder in sysfs, to be freed; NULL if there is none. */
static char *attribute(const struct disk *disk, const char *name)
{
	_cleanup_(freep) char *path = xasprintf("/sys/dev/block/%u:%u/%s", BIO_MAJOR(disk->device),
						BIO_MINOR(disk->device), name);
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (strbuf_read_file(&text, path, 4096))
		return NULL;
	return xstrndup(strbuf_str(&text), strcspn(strbuf_str(&text), "\n"));
}

unsigned int disk_partition(const struct disk *disk)
{
	_cleanup_(freep) char *number = attribute(disk, "partition");

	return number ? strtoul(number, NULL, 10) : 0;
}

bool disk_keeps_statistics(const struct disk *disk)
{
	_cleanup_(freep) char *setting = attribute(disk, "queue/iostats");

	return setting && !strcmp(setting, "1");
}

void disks_list_names(strvec *names, bool as_paths)
{
	_cleanup_(vec_deinitp) diskvec disks = {};

	disks_read(&disks);
	vec_for_each(disk, &disks) {
		_cleanup_(freep) char *size = attribute(disk, "size");
		_cleanup_(freep) char *volume = attribute(disk, "dm/name");

		if (size && !strcmp(size, "0"))
			continue;
		vec_push(names, xasprintf("%s%s", as_paths ? "/dev/" : "", disk->name));
		if (volume)
			vec_push(names, xasprintf("%s%s", as_paths ? "/dev/mapper/" : "", volume));
	}
}

/* Without udev, or in a container, a device may have no node. */
static uint32_t find_by_name(const diskvec *disks, const char *name)
{
	name = after_prefix(name, "/dev/") ?: name;
	vec_for_each(disk, disks)
		if (!strcmp(disk->name, name))
			return disk->device;
	name = after_prefix(name, "mapper/") ?: name;
	vec_for_each(disk, disks) {
		_cleanup_(freep) char *volume = attribute(disk, "dm/name");

		if (volume && !strcmp(volume, name))
			return disk->device;
	}
	return 0;
}

/* A device node, or a directory on the device. A bare word is a name, whatever lies around. */
static uint32_t find_by_path(const diskvec *disks, const char *path)
{
	struct stat node;
	dev_t device;

	if (stat(path, &node))
		return 0;
	if (S_ISBLK(node.st_mode))
		device = node.st_rdev;
	else if (S_ISDIR(node.st_mode) && strchr(path, '/'))
		device = node.st_dev;
	else
		return 0;
	vec_for_each(disk, disks)
		if (disk->device == BIO_DEVICE(major(device), minor(device)))
			return disk->device;
	return 0;
}

static int refuse(const char *name)
{
	_cleanup_(strbuf_deinit) struct strbuf list = {};
	_cleanup_(strvec_deinit) strvec names = {};

	disks_list_names(&names, false);
	vec_for_each(known, &names)
		strbuf_printf(&list, "%s%s", list.len ? ", " : "", *known);
	if (!list.len)
		return log_usage("there is no disk '%s', nor any other in /proc/diskstats.", name);
	return log_usage("there is no disk '%s'. The disks are: %s.", name, strbuf_str(&list));
}

int disks_find(const char *name, uint32_t *device)
{
	_cleanup_(freep) char *in_dev = xasprintf("/dev/%s", name);
	_cleanup_(vec_deinitp) diskvec disks = {};

	disks_read(&disks);
	*device = find_by_path(&disks, name) ?: find_by_name(&disks, name);
	*device = *device ?: find_by_path(&disks, in_dev);
	return *device ? 0 : refuse(name);
}
