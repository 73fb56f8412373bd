#include "symbols/process.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/os/procfs.h"

#include <ctype.h>
#include <errno.h>
#include <sys/sysmacros.h>

static bool has_memory(pid_t thread)
{
	char path[32], byte;

	snprintf(path, sizeof(path), "/proc/%d/exe", thread);
	return readlink(path, &byte, 1) > 0 || errno != ENOENT;
}

pid_t process_live_thread(pid_t pid)
{
	_cleanup_(vec_deinitp) pidvec threads = {};

	if (has_memory(pid))
		return pid;
	procfs_list_threads(pid, &threads);
	vec_for_each(thread, &threads)
		if (has_memory(*thread))
			return *thread;
	return 0;
}

int process_maps_read(struct process_maps *maps, pid_t pid)
{
	maps->at = 0;
	return procfs_read(process_live_thread(pid), "maps", &maps->text);
}

/* The number at `*text`, and past the one character that ends it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

bool process_maps_next_any(struct process_maps *maps, struct mapping_info *info)
{
	while (maps->at < maps->text.len) {
		char *field = maps->text.data + maps->at, *end = strchrnul(field, '\n');
		unsigned int major;

		*end = '\0';
		maps->at = end + 1 - maps->text.data;
		*info = (struct mapping_info){ .start = take_number(&field, 16) };
		info->end = take_number(&field, 16);
		if (end - field < 5)
			continue;
		info->writable = field[1] == 'w';
		info->executable = field[2] == 'x';
		info->shared = field[3] == 's';
		field += 5;
		info->offset = take_number(&field, 16);
		major = take_number(&field, 16);
		info->device = makedev(major, take_number(&field, 16));
		info->inode = take_number(&field, 10);
		info->path = field + strspn(field, " ");
		return true;
	}
	return false;
}

bool process_maps_next(struct process_maps *maps, struct mapping_info *info)
{
	while (process_maps_next_any(maps, info))
		if (info->executable)
			return true;
	return false;
}

struct mapping_info process_mapping_of(const struct perf_mmap *record)
{
	return (struct mapping_info){
		.start = record->start,
		.end = record->start + record->size,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.generation = record->generation,
		.path = record->path,
		.is_new = true,
	};
}

void process_maps_deinit(struct process_maps *maps)
{
	strbuf_deinit(&maps->text);
}

size_t process_path_length(const char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path), cut = strlen(suffix);

	return length > cut && !strcmp(path + length - cut, suffix) ? length - cut : length;
}

bool process_has_java_option(pid_t pid, const char *option)
{
	_cleanup_(strbuf_deinit) struct strbuf words = {}, variables = {};
	pid_t thread = process_live_thread(pid);

	procfs_read(thread, "cmdline", &words);
	procfs_read(thread, "environ", &variables);
	for (size_t at = 0; at < words.len; at += strlen(words.data + at) + 1)
		if (!strcmp(words.data + at, option))
			return true;
	for (size_t at = 0; at < variables.len; at += strlen(variables.data + at) + 1) {
		const char *variable = variables.data + at;

		if (starts_with_any(variable, WORDS("JAVA_TOOL_OPTIONS=", "JDK_JAVA_OPTIONS=",
						    "_JAVA_OPTIONS=")) &&
		    strstr(variable, option))
			return true;
	}
	return false;
}

/* The last number of a field of a status file, or `otherwise`. */
static uint64_t last_number(struct strbuf *status, const char *name, uint64_t otherwise)
{
	pid_t ids[PID_NAMESPACE_DEPTH];
	size_t count = procfs_ids(status, name, ids);

	return count ? (uint32_t)ids[count - 1] : otherwise;
}

int process_identify(pid_t pid, struct process_identity *identity)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {};
	uint64_t ticks, age;
	int err = procfs_read(pid, "status", &status);

	err = err ?: procfs_stat(pid, PROCFS_START_TIME, &ticks);
	if (err)
		return err;
	age = clock_ns(CLOCK_BOOTTIME) / NS_PER_SEC - ticks / sysconf(_SC_CLK_TCK);
	*identity = (struct process_identity){ last_number(&status, "NStgid", pid),
					       last_number(&status, "Uid", 0), time(NULL) - age };
	return 0;
}
