#include "core/event/tracefs.h"

#include "core/os/procfs.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>

#define LIST_MAX (256 << 20)

static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

bool tracefs_list(const char *file, strvec *words)
{
	_cleanup_(closep) int root = tracefs_open(), fd = openat(root, file, O_RDONLY | O_CLOEXEC);
	_cleanup_(strbuf_deinit) struct strbuf text = {};

	if (fd < 0 || strbuf_read_fd(&text, fd, LIST_MAX))
		return false;
	for (char *rest = strbuf_str(&text), *line; (line = strtok_r(rest, "\n", &rest));)
		vec_push(words, xstrndup(line, strcspn(line, " \t")));
	strvec_sort(words);
	return words->count;
}

int tracefs_open(void)
{
	_cleanup_(closep) int context = -1;

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		_cleanup_(closep) int folder = open(mounts[i], O_PATH | O_CLOEXEC);

		if (!faccessat(folder, "events", F_OK, AT_EACCESS))
			return TAKE_FD(folder);
	}
	context = fsopen("tracefs", FSOPEN_CLOEXEC);
	fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

uint32_t tracefs_event_id(const char *event)
{
	_cleanup_(freep) char *path = xasprintf("events/%s/id", event);
	_cleanup_(closep) int root = tracefs_open();

	return read_number_at(root, path, 0);
}
