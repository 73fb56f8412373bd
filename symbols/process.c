#include "symbols/process.h"

#include "core/base/alloc.h"
#include "core/base/clock.h"
#include "symbols/root.h"

#include <errno.h>
#include <sys/sysmacros.h>

#define MAPS_MAX (256 << 20)
#define STATUS_MAX (1 << 20)

static bool has_memory(pid_t thread)
{
	char path[32], byte;

	snprintf(path, sizeof(path), "/proc/%d/exe", thread);
	return readlink(path, &byte, 1) > 0 || errno != ENOENT;
}

pid_t process_live_thread(pid_t pid)
{
	_cleanup_(closedirp) DIR *threads = NULL;
	const struct dirent *entry;
	char path[32];

	if (has_memory(pid))
		return pid;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	while (threads && (entry = readdir(threads))) {
		pid_t thread = strtol(entry->d_name, NULL, 10);

		if (thread && has_memory(thread))
			return thread;
	}
	return 0;
}

static int read_entry(struct strbuf *text, pid_t pid, const char *name, size_t limit)
{
	_cleanup_(freep) char *path = xasprintf("/proc/%d/%s", pid, name);
	int err = strbuf_read_file(text, path, limit);

	strbuf_str(text);
	return err == -ENOENT || (!err && !text->len) ? -ESRCH : err;
}

int process_maps_read(struct process_maps *maps, pid_t pid)
{
	maps->at = maps->text.len = 0;
	return read_entry(&maps->text, process_live_thread(pid), "maps", MAPS_MAX);
}

/* The number at `*text`, and past the one character that ends it. */
static uint64_t take_number(char **text, int base)
{
	uint64_t value = strtoull(*text, text, base);

	*text += **text != '\0';
	return value;
}

bool process_maps_next(struct process_maps *maps, struct mapping_info *info)
{
	while (maps->at < maps->text.len) {
		char *field = maps->text.data + maps->at, *end = strchrnul(field, '\n');
		unsigned int major;

		*end = '\0';
		maps->at = end + 1 - maps->text.data;
		*info = (struct mapping_info){ .start = take_number(&field, 16) };
		info->end = take_number(&field, 16);
		if (end - field < 5 || field[2] != 'x')
			continue;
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

/* The last number on a line of a status file. */
static bool last_number(const char *status, const char *key, uint64_t *value)
{
	const char *line = strstr(status, key), *tab;

	if (!line)
		return false;
	tab = memrchr(line, '\t', strchrnul(line + 1, '\n') - line);
	*value = tab ? strtoull(tab, NULL, 10) : 0;
	return tab;
}

int process_identify(pid_t pid, struct process_identity *identity)
{
	_cleanup_(strbuf_deinit) struct strbuf status = {}, stat = {};
	uint64_t own_pid = pid, uid, age;
	const char *field;
	int err;

	err = read_entry(&status, pid, "status", STATUS_MAX) ?:
		      read_entry(&stat, pid, "stat", STATUS_MAX);
	if (err)
		return err;
	/* The start time is the twentieth field after the name. */
	field = strrchr(stat.data, ')');
	for (int i = 0; i < 20 && field; i++)
		field = strchr(field + 1, ' ');
	if (!field || !last_number(status.data, "\nUid:", &uid))
		return -EPROTO;
	last_number(status.data, "\nNStgid:", &own_pid);

	age = clock_ns(CLOCK_BOOTTIME) / NS_PER_SEC -
	      strtoull(field, NULL, 10) / sysconf(_SC_CLK_TCK);
	*identity = (struct process_identity){ own_pid, uid, time(NULL) - age };
	return 0;
}
