#include "symbols/runtime/python/reader.h"

#include "symbols/runtime/python/code.h"

#include <sys/random.h>

#define PYTHON_FUNCTION static
#include "bpf/runtime/python_reader.h"

struct python_host {
	struct python_reader reader;
	struct mem *mem;
};

PYTHON_INLINE bool python_read(struct python_reader *reader, void *buf, __u64 size, __u64 addr)
{
	return !mem_read(container_of(reader, struct python_host, reader)->mem, addr, buf, size);
}

struct python_host *python_host_new(void)
{
	struct python_host *host = xnew(struct python_host);

	(void)!getrandom(&host->reader.salt, sizeof(host->reader.salt), GRND_INSECURE);
	return host;
}

const struct python_stack *python_host_read(struct python_host *host,
					    const struct python_layout *layout,
					    const struct runtime_thread *thread)
{
	struct python_reader *reader = &host->reader;
	int step = PYTHON_MORE;

	host->mem = thread->mem;
	reader->layout = *layout;
	reader->thread_pointer = thread->thread_pointer;
	reader->with_lines = thread->lines;
	python_begin(reader, thread->bias);
	for (int i = 0; i < PYTHON_THREADS_MAX && python_next_thread(reader); i++)
		;
	for (int i = 0; i < PYTHON_STEPS_MAX && step != PYTHON_DONE; i++) {
		step = python_next_frame(reader);
		if (step == PYTHON_NEW_CODE &&
		    !methods_find(thread->methods, reader->code.head.id)) {
			python_complete_code(reader);
			methods_add(thread->methods, python_code_describe(&reader->code));
		}
	}
	return &reader->stack;
}
