/*
 * Language runtimes. Each is a folder here with one struct runtime_ops, and is recognised by the
 * file that holds it. Both that file and the runtime's memory are untrusted.
 */
#pragma once

#include "bpf/runtime/runtime.h"
#include "core/base/mem.h"
#include "symbols/elf/symtab.h"
#include "symbols/unwind/user_stack.h"

/* The first member of whatever a runtime keeps about its file. */
struct runtime {
	const struct runtime_ops *ops;
	struct object *object;
	union runtime_layout layout;
	bool has_layout; /* not if its version is unknown, or until `prepare` has found it */
};

/* A thread whose stack is wanted, in a process that has the runtime's file mapped. */
struct runtime_thread {
	struct methods *methods;
	struct mem *mem;   /* for a stack that the kernel walked, the process has run on since */
	uint64_t bias;	   /* of the file */
	uint64_t space_id; /* no other address space has had it */
	bool lines;	   /* are they wanted? */
	/* Either the host reads the frames that are not on the C stack, given this, */
	uint64_t thread_pointer;
	/* or the kernel has, and sent this. */
	const struct runtime_event *sent;
};

/* All but the first three may be NULL. */
struct runtime_ops {
	enum runtime_kind kind;
	/* NULL unless the file holds this runtime. Every mapped file is asked, through `elf`. */
	struct runtime *(*open)(struct object *object, Elf *elf);
	void (*free)(struct runtime *runtime);
	/* Exported symbols whose first bytes a copy of the file must have; ends with NULL. */
	const char *const *exports;

	/* For the file's own code, where the runtime has tables of its own: all three or none. */
	void (*add_symbols)(struct runtime *runtime, struct symtab *table);
	/* Also says for how many bytes the rule holds. */
	bool (*find_rule)(struct runtime *runtime, uint64_t addr, struct unwind_rule *rule,
			  uint64_t *size);
	/* As lines_expand(), but it also names `frames[0]`. 0 for an address not the runtime's. */
	size_t (*expand)(struct runtime *runtime, uint64_t addr, unsigned int flags,
			 struct frame *frames, size_t max);

	/* For a layout that only a running process shows. It is tried until there is one. */
	void (*prepare)(struct runtime *runtime, const struct runtime_thread *thread);
	/* Push the frames of `walked` to `out`, which has its `end`, and the language's own. */
	void (*interleave)(struct runtime *runtime, const struct runtime_thread *thread,
			   const struct user_stack *walked, struct user_stack *out);
	/* For a reader that sends RUNTIME_METHOD_KIND. */
	struct method *(*describe)(const struct runtime_event *event);
};

extern const struct runtime_ops python_runtime, go_runtime, hotspot_runtime;

/* NULL if the file holds none. */
struct runtime *runtime_open(struct object *object, const struct elf_file *file);
/* Its `exports`, or NULL. */
const char *const *runtime_exports(enum runtime_kind kind);
void runtime_free(struct runtime *runtime);
/* Returns whether it has a layout. */
bool runtime_prepare(struct runtime *runtime, const struct runtime_thread *thread);
void runtime_interleave(struct runtime *runtime, const struct runtime_thread *thread,
			struct user_stack *stack);
struct method *runtime_describe(const struct runtime_event *event);
