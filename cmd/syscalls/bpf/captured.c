#include "cmd/syscalls/bpf/captured.h"

#include "bpf/lib/dentry.h"
#include "cmd/syscalls/bpf/backing.h"
#include "cmd/syscalls/task/resident.h"

#include <sys/socket.h>
#include <sys/sysmacros.h>

/* A record up to this size is searched without an index. */
#define SMALL_RECORD 4096

const struct chunk *chunk_at(const struct captured *captured, size_t offset)
{
	const struct chunk *chunk;

	if (offset + sizeof(*chunk) > captured->size)
		return NULL;
	chunk = (const void *)(captured->chunks + offset);
	return chunk->size <= captured->size - offset - sizeof(*chunk) ? chunk : NULL;
}

static bool chunk_has(const struct chunk *chunk, enum chunk_kind kind, uint64_t key)
{
	if (kind == CHUNK_MEMORY)
		return chunk->kind == kind && key - chunk->key < chunk->size;
	if (kind == CHUNK_FAULT)
		return chunk->kind == kind && key / ARCH_PAGE_MIN == chunk->key / ARCH_PAGE_MIN;
	return chunk->kind == kind && chunk->key == key;
}

/* The page or the descriptor that a chunk is about. */
static uint64_t subject(enum chunk_kind kind, uint64_t key)
{
	return kind <= CHUNK_FAULT ? key / ARCH_PAGE_MIN : ~(uint64_t)(uint32_t)key;
}

static uint64_t subject_of(const struct chunk *chunk)
{
	return subject(chunk->kind, chunk->key);
}

static int compare_chunks(const void *left, const void *right)
{
	const struct chunk *const *a = left, *const *b = right;

	return COMPARE(subject_of(*a), subject_of(*b)) ?: COMPARE(*a, *b);
}

static const struct chunk *search_index(struct captured *captured, enum chunk_kind kind,
					uint64_t key)
{
	const uint64_t wanted = subject(kind, key);
	const struct chunk *chunk;
	size_t low;

	if (!captured->index.count) {
		for (size_t at = 0; (chunk = chunk_at(captured, at)); at += CHUNK_SPAN(chunk->size))
			vec_push(&captured->index, chunk);
		vec_sort(&captured->index, compare_chunks);
	}
	low = partition_point(i, captured->index.count,
			      subject_of(captured->index.items[i]) < wanted);
	for (; low < captured->index.count; low++) {
		chunk = captured->index.items[low];
		if (subject_of(chunk) != wanted)
			break;
		if (chunk_has(chunk, kind, key))
			return chunk;
	}
	return NULL;
}

/* Of several that would do, the first. */
static const struct chunk *search(struct captured *captured, enum chunk_kind kind, uint64_t key)
{
	const struct chunk *chunk;

	if (unlikely(captured->size > SMALL_RECORD))
		return search_index(captured, kind, key);
	for (size_t at = 0; (chunk = chunk_at(captured, at)); at += CHUNK_SPAN(chunk->size))
		if (chunk_has(chunk, kind, key))
			return chunk;
	return NULL;
}

const struct chunk *captured_find(const struct captured *captured, enum chunk_kind kind,
				  size_t size)
{
	const struct chunk *chunk;

	for (size_t at = 0; (chunk = chunk_at(captured, at)); at += CHUNK_SPAN(chunk->size))
		if (chunk->kind == kind && chunk->size >= size)
			return chunk;
	return NULL;
}

void chunks_add(struct strbuf *chunks, enum chunk_kind kind, uint64_t key, const void *data,
		size_t size)
{
	do {
		struct chunk chunk = { key,
				       kind == CHUNK_MEMORY ?
					       MIN(size, ARCH_PAGE_MIN - key % ARCH_PAGE_MIN) :
					       size,
				       kind };

		strbuf_put(chunks, &chunk, sizeof(chunk));
		strbuf_put(chunks, data, chunk.size);
		strbuf_fill(chunks, 0, CHUNK_SPAN(chunk.size) - sizeof(chunk) - chunk.size);
		key += chunk.size;
		size -= chunk.size;
		data = size ? (const char *)data + chunk.size : NULL;
	} while (size);
}

static ssize_t read_backing(const struct captured *captured, uint64_t addr, void *buf, size_t size)
{
	const struct chunk *chunk;

	for (size_t at = 0; (chunk = chunk_at(captured, at)); at += CHUNK_SPAN(chunk->size)) {
		const struct captured_backing *file = (const void *)(chunk + 1);

		if (chunk->kind == CHUNK_BACKING && chunk->size > sizeof(*file) &&
		    addr >= chunk->key && addr < file->end)
			return backing_read(chunk, addr, buf, size);
	}
	return -ENODATA;
}

static ssize_t read_memory(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct captured *captured = container_of(mem, struct captured, view.mem);
	const struct chunk *chunk;
	size_t done = 0;

	while (done < size && (chunk = search(captured, CHUNK_MEMORY, addr + done))) {
		size_t offset = addr + done - chunk->key,
		       got = MIN(size - done, chunk->size - offset);

		memcpy((char *)buf + done, (const char *)(chunk + 1) + offset, got);
		done += got;
	}
	if (done || !size)
		return done;
	/* Plans do not try the null page. */
	if (addr < ARCH_PAGE_MIN || search(captured, CHUNK_FAULT, addr))
		return -EFAULT;
	if (captured->earlier)
		return read_memory(&captured->earlier->view.mem, addr, buf, size);
	return captured->live_tid ? resident_read(captured->live_tid, addr, buf, size) :
				    read_backing(captured, addr, buf, size);
}

static void describe_file(const struct chunk *chunk, char *path, struct fdinfo *info)
{
	const struct captured_file *file = (const void *)(chunk + 1);
	const char *cut = file->path_flags & (PATH_CUT | PATH_NO_MOUNT) ? "..." : "";
	char *end =
		mempcpy(stpcpy(path, cut), file + 1, MIN(chunk->size - sizeof(*file), PATH_MAX));

	*end = '\0';
	info->path = path;
	info->path_len = end - path;
	info->deleted = file->path_flags & PATH_DELETED;
	info->mode = file->mode;
	info->rdev = makedev(file->rdev >> KERNEL_MINOR_BITS,
			     file->rdev & ((1 << KERNEL_MINOR_BITS) - 1));
	info->pid = file->pid;
	info->mount_namespace = file->mount_namespace;
}

static bool describe_fd(struct sys_view *view, int fd, unsigned int details, struct fdinfo *info)
{
	struct captured *captured = container_of(view, struct captured, view);
	struct captured_context *context = captured->context;
	const struct chunk *file = NULL, *socket = NULL;

	if (details & (FDINFO_SOCKET | FDINFO_NETLINK))
		socket = search(captured, CHUNK_SOCKET, (int64_t)fd);
	if (details != FDINFO_NETLINK)
		file = search(captured, CHUNK_FILE, (int64_t)fd);
	if (!file && !(socket && details == FDINFO_NETLINK)) {
		if (captured->earlier)
			return describe_fd(&captured->earlier->view, fd, details, info);
		return captured->live_tid &&
		       fdinfo_read(&context->files, captured->live_tid, fd, details, info);
	}

	*info = (struct fdinfo){ .path = "" };
	if (file && file->size >= sizeof(struct captured_file))
		describe_file(file, context->path, info);
	if (socket && socket->size >= sizeof(struct socket_info))
		info->socket = *(const struct socket_info *)(socket + 1);
	info->socket.protocol[sizeof(info->socket.protocol) - 1] = '\0';
	if (details == FDINFO_NETLINK)
		return info->socket.family == AF_NETLINK;
	fdinfo_remember_socket(&context->files, &info->socket);
	return true;
}

static bool describe_pid(struct sys_view *view, int pid, struct pidinfo *info)
{
	struct captured *captured = container_of(view, struct captured, view);
	const struct chunk *chunk = search(captured, CHUNK_PID, pid);
	const struct captured_pid *found;

	if (!chunk && captured->earlier)
		return describe_pid(&captured->earlier->view, pid, info);
	if (!chunk || chunk->size < sizeof(*found))
		return captured->live_tid &&
		       pidns_describe(&captured->context->pids, captured->live_tid, pid, info);
	found = (const void *)(chunk + 1);
	*info = (struct pidinfo){ found->own };
	memcpy(info->comm, found->comm, sizeof(found->comm));
	return found->own;
}

static bool looked_up(struct sys_view *view, uint64_t address, struct lookup_result *result)
{
	struct captured *captured = container_of(view, struct captured, view);
	const struct chunk *chunk = search(captured, CHUNK_LOOKUP, address);
	const struct captured_lookup *found;
	char *path = captured->context->path;

	if (!chunk || chunk->size < sizeof(*found) || chunk->size - sizeof(*found) > PATH_MAX)
		return false;
	found = (const void *)(chunk + 1);
	*(char *)mempcpy(path, found + 1, chunk->size - sizeof(*found)) = '\0';
	*result = (struct lookup_result){ path, found->end != LOOKUP_UNREAD, found->link_inode };
	return true;
}

static const struct stack *stack(struct sys_view *view)
{
	const struct captured *captured = container_of(view, struct captured, view);
	const struct chunk *id = captured_find(captured, CHUNK_STACK, 0);

	if (!id)
		return NULL;
	user_stacks_read(captured->context->stacks, id->key, &captured->context->stack);
	return &captured->context->stack;
}

void captured_init(struct captured *captured, struct captured_context *context)
{
	*captured = (struct captured){
		.view = { { read_memory },
			  describe_fd,
			  describe_pid,
			  looked_up,
			  context->stacks ? stack : NULL },
		.context = context,
	};
}

void captured_deinit(struct captured *captured)
{
	vec_deinit(&captured->index);
}
