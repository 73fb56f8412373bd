/* `bt --waits` in a kernel that has this machine's types, and whose every word is the fuzzer's. */
#include "cmd/bt/kernel/prepare.h"
#include "cmd/bt/waits/chains.h"

#define BASE 0xffff888000000000
#define SPACING 56 /* of the addresses that a word can hold */
#define TASKS 8

struct wrapped_mem {
	struct mem mem;
	const uint8_t *data;
	size_t size;
};

/* The input repeats through all memory. A byte is a word: a small number or one of few pointers. */
static ssize_t read_wrapped(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct wrapped_mem *self = container_of(mem, struct wrapped_mem, mem);

	if (addr - BASE >= 1 << 20)
		return -EFAULT;
	for (size_t i = 0; i < size; i++) {
		const uint8_t byte = self->data[(addr - BASE + i) / 8 % self->size];
		const uint64_t word = byte < 128 ? byte : BASE + (byte - 128) * SPACING;

		((uint8_t *)buf)[i] = word >> (addr + i) % 8 * 8;
	}
	return size;
}

static void read_waits(struct chains *chains, const struct ktask *task)
{
	static const char *const sleepers[] = {
		"__mutex_lock",	    "rwsem_down_write_slowpath",
		"fcntl_setlk",	    "pipe_read",
		"do_wait",	    "kernel_clone",
		"futex_wait_queue", "folio_wait_bit",
	};
	_cleanup_(backtrace_deinit) struct backtrace trace = { *task };
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	struct wait wait;

	trace.has_user_regs = !mem_read(chains->in.kernel->data, task->addr, &trace.user_regs,
					sizeof(trace.user_regs));
	vec_push(&trace.frames, { .frame.name = "io_schedule" });
	vec_push(&trace.frames, {});
	for (size_t i = 0; i < ARRAY_SIZE(sleepers); i++) {
		backtrace_last(&trace)->frame.name = sleepers[i];
		if (chains_read(chains, &trace, &wait) && wait.kind) {
			chains_add(chains, &trace, &wait);
			wait_put_text(&text, &wait);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const wakers[] = { "autoremove_wake_function", "child_wait_callback",
					      "wake_page_function", "page_offset_base" };
	static struct ktypes *types;
	struct wrapped_mem mem = { { read_wrapped }, data, size };
	_cleanup_(vec_deinitp) ktaskvec tasks = {};
	struct task_layout layout;
	struct chains *chains;
	struct kernel kernel;

	types = types ?: ktypes_from_running();
	if (!size || task_layout_init(&layout, types))
		return 0;
	kernel = (struct kernel){ &mem.mem, &mem.mem, kallsyms_new() };
	for (size_t i = 0; i < ARRAY_SIZE(wakers); i++)
		kallsyms_add(kernel.symbols, BASE + (TASKS + i) * SPACING, 't', wakers[i], NULL);
	kernel_prepare(&kernel, MODULE_SYMBOLS_KNOWN);
	kernel.types = types;
	kernel.stack_size = 1024;
	for (int i = 0; i < TASKS; i++) {
		struct ktask task = { .addr = BASE + i * SPACING };

		if (!task_read(&kernel, &layout, &task))
			vec_push(&tasks, task);
	}
	tasks_sort(&tasks);
	chains = chains_new(&kernel, &layout, &tasks, false);
	chains->in.steps = 0; /* short walks find the same faults */
	vec_for_each(task, &tasks)
		read_waits(chains, task);
	chains_free(chains);
	kernel.types = NULL;
	kernel_deinit(&kernel);
	return 0;
}
