/*
 * The ioctls of the device mapper. Each takes one buffer: a header, and at `data_start` records of
 * a kind that the request decides.
 */
#include "cmd/syscalls/table/uapi/dm.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/dm-ioctl.h>

/* The kernel takes the header without its padding. */
#define HEADER_SIZE offsetof(struct uapi_dm_ioctl, data)

static const struct names flags = NAMES(
	"DM_???", N(DM_READONLY_FLAG), N(DM_SUSPEND_FLAG), V(DM_EXISTS_FLAG, 4),
	N(DM_PERSISTENT_DEV_FLAG), N(DM_STATUS_TABLE_FLAG), N(DM_ACTIVE_PRESENT_FLAG),
	N(DM_INACTIVE_PRESENT_FLAG), N(DM_BUFFER_FULL_FLAG), N(DM_SKIP_BDGET_FLAG),
	N(DM_SKIP_LOCKFS_FLAG), N(DM_NOFLUSH_FLAG), N(DM_QUERY_INACTIVE_TABLE_FLAG),
	N(DM_UEVENT_GENERATED_FLAG), N(DM_UUID_FLAG), N(DM_SECURE_DATA_FLAG), N(DM_DATA_OUT_FLAG),
	N(DM_DEFERRED_REMOVE), N(DM_INTERNAL_SUSPEND_FLAG), N(DM_IMA_MEASUREMENT_FLAG));

struct buffer {
	struct uapi_dm_ioctl header;
	uint64_t addr;
};

/* Whether a record of `size` bytes at `offset` lies within the buffer, and after `earliest`. */
static bool is_placed(struct decoder *d, const struct buffer *buffer, uint64_t earliest,
		      uint64_t offset, size_t size, const char *what)
{
	if (offset >= earliest && offset + size <= buffer->header.data_size)
		return true;
	put_word(d, "???");
	put_rawf(d, " /* misplaced %s */", what);
	return false;
}

static bool fetch_record(struct decoder *d, const struct buffer *buffer, uint64_t earliest,
			 uint64_t offset, void *record, size_t size, const char *what)
{
	return is_placed(d, buffer, earliest, offset, size, what) &&
	       decode_fetch(d, buffer->addr + offset, record, size);
}

static void put_text(struct decoder *d, const char *key, const struct buffer *buffer,
		     uint64_t offset)
{
	put_string_at(member(d, key), buffer->addr + offset, buffer->header.data_size - offset,
		      TYPE_TEXT);
}

static void put_targets(struct decoder *d, const struct buffer *buffer)
{
	uint64_t offset = buffer->header.data_start, earliest = HEADER_SIZE;
	struct uapi_dm_target_spec target;

	for (uint32_t i = 0; i < buffer->header.target_count; i++) {
		if (i && i >= d->options->string_limit && offset >= earliest) {
			put_more(d);
			return;
		}
		if (!fetch_record(d, buffer, earliest, offset, &target, sizeof(target),
				  "struct dm_target_spec"))
			return;
		earliest = offset + sizeof(target);
		put_open(d, GROUP_STRUCT);
		put_uint(member(d, "sector_start"), target.sector_start);
		put_uint(member(d, "length"), target.length);
		if (d->exiting)
			put_int(member(d, "status"), target.status);
		put_chars(member(d, "target_type"), target.target_type, sizeof(target.target_type));
		put_text(d, "string", buffer, earliest);
		put_close(d);
		/* In an answer each offset counts from the first record. */
		offset = (d->exiting ? buffer->header.data_start : offset) + target.next;
	}
}

static void put_dependencies(struct decoder *d, const struct buffer *buffer)
{
	uint64_t offset = buffer->header.data_start;
	struct uapi_dm_target_deps deps;

	if (!fetch_record(d, buffer, HEADER_SIZE, offset, &deps, sizeof(deps),
			  "struct dm_target_deps") ||
	    !is_placed(d, buffer, 0, offset + sizeof(deps), deps.count * sizeof(uint64_t),
		       "struct dm_target_deps"))
		return;
	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "count"), deps.count);
	put_array_at(member(d, "deps"), &TYPE(.kind = KIND_INT, BITS(64), .show = t_dev.show),
		     buffer->addr + offset + sizeof(deps), deps.count);
	put_close(d);
}

static void put_devices(struct decoder *d, const struct buffer *buffer)
{
	const size_t size = offsetof(struct uapi_dm_name_list, name);
	uint64_t offset = buffer->header.data_start, earliest = HEADER_SIZE;
	struct uapi_dm_name_list device;

	while (fetch_record(d, buffer, earliest, offset, &device, size, "struct dm_name_list")) {
		earliest = offset + size;
		put_open(d, GROUP_STRUCT);
		put_data(member(d, "dev"), &t_dev, &device.dev, sizeof(device.dev));
		put_text(d, "name", buffer, earliest);
		put_close(d);
		if (!device.next)
			return;
		offset += device.next;
	}
}

static void put_versions(struct decoder *d, const struct buffer *buffer)
{
	uint64_t offset = buffer->header.data_start, earliest = HEADER_SIZE;
	struct uapi_dm_target_versions target;

	while (fetch_record(d, buffer, earliest, offset, &target, sizeof(target),
			    "struct dm_target_versions")) {
		earliest = offset + sizeof(target);
		put_open(d, GROUP_STRUCT);
		put_text(d, "name", buffer, earliest);
		put_elements(member(d, "version"), &t_uint, target.version, sizeof(target.version),
			     NULL);
		put_close(d);
		if (!target.next)
			return;
		offset += target.next;
	}
}

static void put_message(struct decoder *d, const struct buffer *buffer)
{
	uint64_t offset = buffer->header.data_start;
	struct uapi_dm_target_msg message;

	if (!fetch_record(d, buffer, HEADER_SIZE, offset, &message, sizeof(message),
			  "struct dm_target_msg"))
		return;
	put_open(d, GROUP_STRUCT);
	put_uint(member(d, "sector"), message.sector);
	put_text(d, "message", buffer, offset + sizeof(message));
	put_close(d);
}

static void put_string(struct decoder *d, const struct buffer *buffer)
{
	if (!is_placed(d, buffer, 0, buffer->header.data_start, 0, "string"))
		return;
	put_open(d, GROUP_STRUCT);
	put_text(d, "string", buffer, buffer->header.data_start);
	put_close(d);
}

static void put_reply(struct decoder *d, const struct buffer *buffer)
{
	if (buffer->header.flags & DM_DATA_OUT_FLAG)
		put_string(d, buffer);
}

enum trait {
	NO_DEVICE = 1 << 0,
	TAKES_EVENT = 1 << 1,
	GIVES_STATUS = 1 << 2,
};

static const struct command {
	unsigned int traits;
	void (*given)(struct decoder *d, const struct buffer *buffer);
	void (*filled)(struct decoder *d, const struct buffer *buffer);
} commands[] = {
	[DM_REMOVE_ALL_CMD] = { NO_DEVICE },
	[DM_LIST_DEVICES_CMD] = { NO_DEVICE, NULL, put_devices },
	[DM_DEV_CREATE_CMD] = { GIVES_STATUS },
	[DM_DEV_REMOVE_CMD] = { TAKES_EVENT },
	[DM_DEV_RENAME_CMD] = { TAKES_EVENT | GIVES_STATUS, put_string },
	[DM_DEV_SUSPEND_CMD] = { TAKES_EVENT | GIVES_STATUS },
	[DM_DEV_STATUS_CMD] = { GIVES_STATUS },
	[DM_DEV_WAIT_CMD] = { TAKES_EVENT | GIVES_STATUS, NULL, put_targets },
	[DM_TABLE_LOAD_CMD] = { GIVES_STATUS, put_targets },
	[DM_TABLE_CLEAR_CMD] = { GIVES_STATUS },
	[DM_TABLE_DEPS_CMD] = { GIVES_STATUS, NULL, put_dependencies },
	[DM_TABLE_STATUS_CMD] = { GIVES_STATUS, NULL, put_targets },
	[DM_LIST_VERSIONS_CMD] = { NO_DEVICE, NULL, put_versions },
	[DM_TARGET_MSG_CMD] = { GIVES_STATUS, put_message, put_reply },
	[DM_DEV_SET_GEOMETRY_CMD] = { 0, put_string },
	[DM_GET_TARGET_VERSION_CMD] = { 0, NULL, put_versions },
};

static void put_status(struct decoder *d, const struct command *command,
		       const struct uapi_dm_ioctl *header)
{
	bool suspends = command == &commands[DM_DEV_SUSPEND_CMD] && header->flags & DM_SUSPEND_FLAG;

	if (d->exiting && command->traits & GIVES_STATUS) {
		put_uint(member(d, "target_count"), header->target_count);
		put_uint(member(d, "open_count"), (uint32_t)header->open_count);
		put_uint(member(d, "event_nr"), header->event_nr);
	} else if (!d->exiting && command->given == put_targets) {
		put_uint(member(d, "target_count"), header->target_count);
	} else if (!d->exiting && command->traits & TAKES_EVENT && !suspends) {
		put_uint(member(d, "event_nr"), header->event_nr);
	}
}

/* Returns whether the header is a valid one. */
static bool put_header(struct decoder *d, const struct command *command,
		       const struct uapi_dm_ioctl *header)
{
	put_elements(member(d, "version"), &t_uint, header->version, sizeof(header->version), NULL);
	if (header->version[0] != DM_VERSION_MAJOR) {
		put_comment(d, "unsupported device mapper ABI version");
		return false;
	}
	put_uint(member(d, "data_size"), header->data_size);
	if (header->data_size < HEADER_SIZE) {
		put_comment(d, "data_size too small");
		return false;
	}
	if (command->given || command->filled)
		put_uint(member(d, "data_start"), header->data_start);
	if (!(command->traits & NO_DEVICE)) {
		if (header->dev)
			put_data(member(d, "dev"), &t_dev, &header->dev, sizeof(header->dev));
		if (header->name[0])
			put_chars(member(d, "name"), header->name, sizeof(header->name));
		if (header->uuid[0])
			put_chars(member(d, "uuid"), header->uuid, sizeof(header->uuid));
	}
	put_status(d, command, header);
	put_flags(member(d, "flags"), &flags, header->flags);
	return true;
}

static void show_buffer(struct decoder *d, uint64_t addr)
{
	const struct command *command = &commands[_IOC_NR(d->regs->args[1])];
	void (*put_records)(struct decoder *, const struct buffer *) =
		d->exiting ? command->filled : command->given;
	struct buffer buffer = { .addr = addr };
	bool valid;

	if (d->error)
		return;
	d->half_shown =
		decode_fetch(d->exiting ? put_arrow(d) : d, addr, &buffer.header, HEADER_SIZE);
	if (!d->half_shown)
		return;
	if (buffer.header.data_size < sizeof(buffer.header.version)) {
		d->half_shown = false;
		put_addr(d, addr);
		return;
	}
	d->half_shown = !d->exiting;
	put_open(d, GROUP_ARRAY);
	put_open(d, GROUP_STRUCT);
	valid = put_header(d, command, &buffer.header);
	put_close(d);
	if (valid && put_records && decode_full(d))
		put_records(d, &buffer);
	else if (valid && put_records &&
		 (put_records != put_targets || buffer.header.target_count) &&
		 (put_records != put_reply || buffer.header.flags & DM_DATA_OUT_FLAG))
		put_more(d);
	put_close(d);
}

/* A record that ends the buffer has no length of its own, so the shape declares all of it. */
static const struct type t_buffer =
	INOUT(TYPE(FIELDS(struct uapi_dm_ioctl, (data_size, t_uint)),
		   .target = &OPAQUE_BYTES(SIBLING(struct uapi_dm_ioctl, data_size), 0)),
	      .show = show_buffer);

/* clang-format off */
const struct type t_ioctl_dm = REQUESTS(t_ioctl_unknown,
	(DM_VERSION, t_buffer),
	(DM_REMOVE_ALL, t_buffer),
	(DM_LIST_DEVICES, t_buffer),
	(DM_DEV_CREATE, t_buffer),
	(DM_DEV_REMOVE, t_buffer),
	(DM_DEV_RENAME, t_buffer),
	(DM_DEV_SUSPEND, t_buffer),
	(DM_DEV_STATUS, t_buffer),
	(DM_DEV_WAIT, t_buffer),
	(DM_DEV_ARM_POLL, t_buffer),
	(DM_TABLE_LOAD, t_buffer),
	(DM_TABLE_CLEAR, t_buffer),
	(DM_TABLE_DEPS, t_buffer),
	(DM_TABLE_STATUS, t_buffer),
	(DM_LIST_VERSIONS, t_buffer),
	(DM_GET_TARGET_VERSION, t_buffer),
	(DM_TARGET_MSG, t_buffer),
	(DM_DEV_SET_GEOMETRY, t_buffer));
/* clang-format on */
