/* A window on the kernel's tasks and memory. Nothing is attached to any event. */
#include "bpf/bt/bt.h"
#include "bpf/lib/target.bpf.h"
#include "bpf/lib/task_iterator.bpf.h"
#include "core/arch/arch.h"

__u8 page[ARCH_PAGE_MIN];

SEC("iter/task")
int list_tasks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct bt_task record = {};

	if (!task)
		return 0;
	record.addr = (__u64)task;
	record.pid = task_pid(task);
	record.tid = task_tid(task);
	record.own_tid = task->pid;
	bpf_seq_write(context->meta->seq, &record, sizeof(record));
	return 0;
}

/* Run on request, with the address as its argument. */
SEC("raw_tp")
int read_page(struct bpf_raw_tracepoint_args *context)
{
	return bpf_probe_read_kernel(page, sizeof(page), (void *)context->args[0]) != 0;
}
