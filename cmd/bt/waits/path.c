#include "cmd/bt/waits/path.h"

#include <limits.h>

#define STEPS_MAX 65536 /* through mounts and folders, for one name */

static bool is_mounted(struct inspector *in, uint64_t mount)
{
	const uint64_t namespace = read_word(in, mount, "mount", "mnt_ns");

	return namespace && !(namespace % 8); /* the kernel's own mounts have an errno there */
}

static const char *find_path(struct inspector *in, uint64_t mount, uint64_t dentry, int *steps)
{
	char path[PATH_MAX + sizeof(" (deleted)")], name[NAME_MAX + 1];
	char *const end = path + PATH_MAX, *start = end;
	const bool is_deleted = !read_word(in, dentry, "dentry", "d_hash.pprev") &&
				read_word(in, dentry, "dentry", "d_parent") != dentry;

	strcpy(end, is_deleted ? " (deleted)" : "");
	while (--*steps > 0) {
		uint64_t parent;
		size_t length;

		if (dentry == read_word(in, mount, "mount", "mnt.mnt_root")) {
			parent = read_word(in, mount, "mount", "mnt_parent");
			if (parent == mount)
				return is_mounted(in, mount) ?
					       inspect_keep(in, start == end ? "/" : start) :
					       NULL;
			dentry = read_word(in, mount, "mount", "mnt_mountpoint");
			mount = parent;
			if (!mount)
				break;
			continue;
		}
		parent = read_word(in, dentry, "dentry", "d_parent");
		peek_string(in->kernel->data, read_word(in, dentry, "dentry", "d_name.name"), name,
			    sizeof(name));
		length = strlen(name);
		if (parent == dentry || !length || length >= (size_t)(start - path))
			break;
		start -= length;
		memcpy(start, name, length);
		*--start = '/';
		dentry = parent;
	}
	return NULL;
}

const char *path_of_file(struct inspector *in, uint64_t file)
{
	return find_path(in,
			 read_word(in, file, "file", "f_path.mnt") - offset_of(in, "mount", "mnt"),
			 read_word(in, file, "file", "f_path.dentry"), &(int){ STEPS_MAX });
}

const char *path_of_inode(struct inspector *in, uint64_t inode)
{
	const uint64_t alias = read_word(in, inode, "inode", "i_dentry");
	const uint64_t dentry = alias - offset_of(in, "dentry", "d_alias|d_u.d_alias");
	const uint64_t namespace = read_word(
		in, read_word(in, in->task->addr, "task_struct", "nsproxy"), "nsproxy", "mnt_ns");
	const uint64_t head =
		read_word(in, inode, "inode", "i_sb") + offset_of(in, "super_block", "s_mounts");
	/* A list_head until 6.18, and then a chain of pointers to the mounts themselves. */
	const long link = offset_of(in, "mount", "mnt_instance");
	uint64_t node = alias ? peek(in->kernel->data, head) : 0;
	const char *path = NULL;

	for (int steps = STEPS_MAX; !path && node && node != head && --steps > 0;) {
		const uint64_t mount = node - MAX(link, 0);

		if (read_word(in, mount, "mount", "mnt_ns") == namespace)
			path = find_path(in, mount, dentry, &steps);
		node = read_word(in, mount, "mount", "mnt_next_for_sb|mnt_instance");
	}
	return path;
}

bool is_inode(struct inspector *in, uint64_t addr)
{
	return peek_guess(in, addr + offset_of(in, "inode", "i_data.host")) == addr;
}
