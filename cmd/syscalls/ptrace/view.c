#include "cmd/syscalls/ptrace/view.h"

#include "cmd/syscalls/ptrace/stacks.h"
#include "core/os/procfs.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

static struct pagemap *pagemap_of(struct live_view *live, pid_t tid)
{
	return &live->pagemaps[tid % ARRAY_SIZE(live->pagemaps)];
}

static ssize_t prepare(struct live_view *live, uint64_t addr, size_t size)
{
	return resident_prepare(pagemap_of(live, live->tid), live->tid, addr, size, RESIDENT_ALL);
}

/* A sandbox may deny process_vm_readv(), and a kernel be built without it. */
static ssize_t peek(pid_t tid, uint64_t addr, char *buf, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t offset = (addr + done) % sizeof(long);
		size_t part = MIN(size - done, sizeof(long) - offset);
		long word;

		errno = 0;
		word = ptrace(PTRACE_PEEKDATA, tid, addr + done - offset, NULL);
		if (errno)
			break;
		memcpy(buf + done, (char *)&word + offset, part);
		done += part;
	}
	return done;
}

static ssize_t fetch(struct live_view *live, uint64_t addr, void *buf, size_t size)
{
	ssize_t got = prepare(live, addr, size);
	const struct iovec local = { buf, got }, remote = { (void *)addr, got };

	if (got < 0)
		return got;
	got = process_vm_readv(live->tid, &local, 1, &remote, 1, 0);
	if (got < 0 && errno != EFAULT)
		got = peek(live->tid, addr, buf, local.iov_len);
	return got > 0 ? got : -EFAULT;
}

static ssize_t read_memory(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	struct live_view *live = container_of(mem, struct live_view, view.mem);
	size_t done = 0;

	if (size > VIEW_BLOCK)
		return fetch(live, addr, buf, size);
	while (done < size) {
		size_t offset = addr % VIEW_BLOCK, slot = addr / VIEW_BLOCK % VIEW_BLOCKS;
		size_t part = MIN(size - done, VIEW_BLOCK - offset);
		uint64_t last = addr | (VIEW_BLOCK - 1);

		if (live->cached[slot] != last) {
			ssize_t got = fetch(live, addr - offset, live->blocks[slot], VIEW_BLOCK);

			if (got < 0)
				return done ? (ssize_t)done : got;
			live->cached[slot] = last;
		}
		memcpy((char *)buf + done, live->blocks[slot] + offset, part);
		done += part;
		addr += part;
	}
	return done;
}

static bool describe_fd(struct sys_view *view, int fd, unsigned int details, struct fdinfo *info)
{
	struct live_view *live = container_of(view, struct live_view, view);

	return fdinfo_read(&live->fds, live->tid, fd, details, info);
}

static bool describe_pid(struct sys_view *view, int pid, struct pidinfo *info)
{
	struct live_view *live = container_of(view, struct live_view, view);

	return pidns_describe(&live->pids, live->tid, pid, info);
}

static const struct stack *read_stack(struct sys_view *view)
{
	struct live_view *live = container_of(view, struct live_view, view);

	return stack_reader_walk(live->stacks, live->pid, live->tid, &view->mem);
}

void live_view_init(struct live_view *live, const struct sys_format *format)
{
	live->view = (struct sys_view){ .mem.read = read_memory,
					.describe_fd = describe_fd,
					.describe_pid = describe_pid };
	if (format->stacks)
		live->stacks = stack_reader_new(format->source_lines);
}

void live_view_deinit(struct live_view *live)
{
	for (size_t i = 0; i < ARRAY_SIZE(live->pagemaps); i++)
		pagemap_close(&live->pagemaps[i]);
	if (live->stacks)
		stack_reader_free(live->stacks);
}

struct sys_view *live_view_focus(struct live_view *live, pid_t pid, pid_t tid, bool with_stack)
{
	live->pid = pid;
	live->tid = tid;
	live->view.stack = live->stacks && with_stack ? read_stack : NULL;
	memset(live->cached, 0, sizeof(live->cached));
	return &live->view;
}

void live_view_forget(struct live_view *live, pid_t tid)
{
	pagemap_close(pagemap_of(live, tid));
}

size_t live_view_write(struct live_view *live, uint64_t addr, const void *data, size_t size)
{
	_cleanup_(closep) int fd = procfs_open(live->tid, "mem", O_WRONLY);
	ssize_t written;

	memset(live->cached, 0, sizeof(live->cached));
	written = prepare(live, addr, size) == -ENODATA ?
			  0 :
			  pwrite(fd, data, size, arch_untagged(addr));
	return MAX(written, 0);
}
