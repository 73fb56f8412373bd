/*
 * The symbolizer behind a pipe, for test_names.py. Each line of input is a command, and gets one
 * line of JSON in reply:
 *
 *	open PATH	use that file; the reply is 0 or a negative errno
 *	maps PID	use that process's mappings, as they are now
 *	add PID START END OFFSET MAJOR MINOR INODE PATH		add one mapping to a new space
 *	vmlinux TEXT PATH	use that file as a kernel whose _stext is at TEXT
 *	at FLAGS ADDR	the frames at an address
 *	cfi ADDR	whether the file in use has a rule to unwind there
 */
#include "core/out/frames.h"
#include "symbols/kernel/vmlinux.h"
#include "symbols/space.h"

#include <sys/sysmacros.h>

struct driver {
	struct symbolizer *symbolizer;
	struct object *object;
	struct space *space;
	struct vmlinux vmlinux;
};

static uint64_t number(char **line)
{
	return strtoull(strsep(line, " "), NULL, 0);
}

static void put_frames(struct driver *driver, char *line, struct json *json)
{
	unsigned int flags = number(&line);
	struct frame frames[RESOLVE_MAX_FRAMES] = { { .addr = number(&line) } };
	size_t count;

	if (driver->space)
		space_expect_jit_names(driver->space);
	if (driver->space)
		count = space_resolve(driver->space, frames->addr, flags, frames,
				      ARRAY_SIZE(frames));
	else if (driver->object)
		count = object_resolve(driver->object, frames->addr, flags, frames,
				       ARRAY_SIZE(frames));
	else
		count = vmlinux_lines(&driver->vmlinux, flags & RESOLVE_RETURN, frames,
				      ARRAY_SIZE(frames));
	json_open_array(json, NULL);
	for (size_t i = 0; i < count; i++) {
		json_open_object(json, NULL);
		frame_put_json(json, &frames[i], FRAME_LINES);
		json_uint(json, "object_offset", frames[i].object_offset);
		json_close_object(json);
	}
	json_close_array(json);
}

static bool can_unwind(struct object *object, uint64_t addr)
{
	_cleanup_(freep) Dwarf_Frame *frame = NULL;

	return object && (!dwarf_cfi_addrframe(object_cfi(object), addr, &frame) ||
			  !dwarf_cfi_addrframe(object_debug_cfi(object), addr, &frame));
}

static int add_mapping(struct space *space, char *line)
{
	struct mapping_info info = {};
	unsigned int major;

	info.start = number(&line);
	info.end = number(&line);
	info.offset = number(&line);
	major = number(&line);
	info.device = makedev(major, number(&line));
	info.inode = number(&line);
	info.path = line;
	return space_add(space, &info) ? 0 : -1;
}

static int choose(struct driver *driver, const char *command, char *line)
{
	struct vmlinux_options options = { .release = "none" };

	space_free(TAKE_PTR(driver->space));
	driver->object = NULL;
	if (!strcmp(command, "open"))
		return object_open(driver->symbolizer, line, &driver->object);
	if (!strcmp(command, "vmlinux")) {
		options.text = number(&line);
		options.path = line;
		return vmlinux_find(&driver->vmlinux, driver->symbolizer, &options);
	}
	driver->space = space_new(driver->symbolizer, number(&line));
	return line ? add_mapping(driver->space, line) : space_read_maps(driver->space);
}

int main(int argc, char **argv)
{
	_cleanup_(symbolizer_freep) struct symbolizer *symbolizer = symbolizer_new(
		SYMBOLIZER_COPY | SYMBOLIZER_COPY_LINES | (argc > 1 ? SYMBOLIZER_DEBUGINFOD : 0));
	_cleanup_(strbuf_deinit) struct strbuf reply = {};
	struct driver driver = { symbolizer };
	char text[8192];

	while (fgets(text, sizeof(text), stdin)) {
		struct json json = { &reply };
		char *line = text, *command;

		*strchrnul(text, '\n') = '\0';
		command = strsep(&line, " ");
		if (!strcmp(command, "at"))
			put_frames(&driver, line, &json);
		else if (!strcmp(command, "cfi"))
			json_bool(&json, NULL, can_unwind(driver.object, number(&line)));
		else
			json_int(&json, NULL, choose(&driver, command, line));
		puts(strbuf_str(&reply));
		fflush(stdout);
		reply.len = 0;
	}
	space_free(driver.space);
	return 0;
}
