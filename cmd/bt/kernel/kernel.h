/* What is known of one kernel, whether it is running, dumped or only an image on disk. */
#pragma once

#include "cmd/bt/kernel/processor.h"
#include "cmd/bt/kernel/types.h"
#include "core/base/pages.h"
#include "core/base/text.h"
#include "core/base/vec.h"
#include "symbols/elf/elffile.h"
#include "symbols/kernel/kallsyms.h"

#include <string.h>

#define KERNEL_HALF (1ULL << 63)
#define RELEASE_MAX 65

struct range {
	uint64_t start, end;
};

static inline bool range_has(struct range range, uint64_t addr)
{
	return addr >= range.start && addr < range.end;
}

struct kmodule {
	struct range text;
	struct orc_table orc;
};

struct kernel {
	/* Set by the source. The memories are borrowed; the symbols and types are owned. */
	struct mem *code; /* what does not change: text and tables */
	struct mem *data; /* stacks and structures; NULL for an image */
	struct kallsyms *symbols;
	struct ktypes *types; /* may be NULL */
	const struct processor *processor;
	const char *info; /* VMCOREINFO, borrowed; NULL unless it is a dump */
	char release[RELEASE_MAX];
	struct build_id build_id;
	/* The same kernel's image, for the boot code that has been freed. May be NULL. */
	struct mem *image;
	uint64_t image_slide;

	/* Set by kernel_prepare(). */
	uint64_t text; /* _stext */
	struct range entry_text, init_text;
	struct orc_table orc;
	VEC(struct kmodule) modules;
	uint64_t stack_size;
	uint64_t signature_mask; /* the ones of a return address that signing it overwrites */
	/* The size of struct pt_regs, and where it has a frame record, if it has one. */
	uint64_t entry_frame_size, entry_record_at;
	uint64_t fork_return;		    /* where a new task first returns to */
	uint64_t graph_return, hook_return; /* what tracers put in place of return addresses */

	/* Caches of cmd/bt/unwind/function.c and callsite.c. */
	struct function *functions;
	struct site *sites;
	uint64_t searches;
};

/* The address of a symbol, or 0. */
uint64_t kernel_symbol(const struct kernel *kernel, const char *name);
struct range kernel_range(const struct kernel *kernel, const char *start, const char *end);
/* Where its own BTF lies; empty if it has none. */
struct range kernel_find_btf(const struct kernel *kernel);
struct ktypes *kernel_read_types(const struct kernel *kernel);
/* As mem->read(). Boot code is read from the image or not at all, since its pages are reused. */
ssize_t kernel_read_code(const struct kernel *kernel, uint64_t addr, void *buf, size_t size);
struct orc_row kernel_orc(const struct kernel *kernel, uint64_t addr);

/* A return address without its signature. One of the kernel's keeps bit 55. */
static inline uint64_t kernel_unsign(const struct kernel *kernel, uint64_t word)
{
	return word >> 55 & 1 ? word | kernel->signature_mask : word;
}

/* Whether it is what a tracer puts in place of a return address. */
static inline bool kernel_is_trampoline(const struct kernel *kernel, uint64_t addr)
{
	return addr && (addr == kernel->graph_return || addr == kernel->hook_return);
}

typedef VEC(uint64_t) addrvec;

/*
 * Visit the nodes of the circular list at `head`. If it is broken or loops, visit what can be
 * reached from either end, and return false.
 */
bool kernel_walk(const struct kernel *kernel, uint64_t head,
		 void (*visit)(void *context, uint64_t node), void *context);
/* The same, appending the nodes. */
bool kernel_list(const struct kernel *kernel, uint64_t head, addrvec *nodes);
