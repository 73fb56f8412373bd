/* A page that is locked, as it is while it is read in, or under writeback. Neither has an owner. */
#include "cmd/bt/waits/path.h"
#include "cmd/bt/waits/queue.h"

#include <linux/magic.h>

#define PG_LOCKED 0
#define DISK_NAME_LEN 32

/* A file system on a disk is named after it. A disk's own cache has an inode beside its bdev. */
static const char *device_of(struct inspector *in, uint64_t inode)
{
	const uint64_t super = read_word(in, inode, "inode", "i_sb");
	uint64_t at = super + offset_of(in, "super_block", "s_id");
	char name[DISK_NAME_LEN + 1];

	if (read_word(in, super, "super_block", "s_magic") == BDEVFS_MAGIC)
		at = read_word(in, inode - offset_of(in, "bdev_inode", "vfs_inode"), "bdev_inode",
			       "bdev.bd_disk") +
		     offset_of(in, "gendisk", "disk_name");
	else if (!read_word(in, super, "super_block", "s_bdev") &&
		 read_word(in, super, "super_block", "s_magic") != BTRFS_SUPER_MAGIC)
		return NULL;
	peek_string(in->kernel->data, at, name, sizeof(name));
	return inspect_keep(in, name);
}

bool inspect_page(struct inspector *in, struct wait *wait)
{
	uint64_t entry, queued, mapping, inode;

	if (!inspect_has_frame(in, WORDS("io_schedule")))
		return false;
	entry = queue_find_entry(in, "wake_page_function");
	if (!entry)
		return false;
	queued = entry - offset_of(in, "wait_page_queue", "wait");
	wait->kind = WAIT_PAGE;
	wait->addr = read_word(in, queued, "wait_page_queue", "folio|page");
	if (read_int(in, queued, "wait_page_queue", "bit_nr") == PG_LOCKED)
		wait->name = "lock";
	else if (inspect_has_frame(in, WORDS("folio_wait_writeback", "wait_on_page_writeback")))
		wait->name = "writeback";
	/* The low bits mark anonymous memory, which has no file. */
	mapping = read_word(in, wait->addr, "page", "mapping");
	inode = mapping % 8 ? 0 : read_word(in, mapping, "address_space", "host");
	if (inode && is_inode(in, inode)) {
		wait->file = path_of_inode(in, inode);
		wait->device = device_of(in, inode);
	}
	return true;
}
