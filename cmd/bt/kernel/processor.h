/*
 * What differs between the processors whose kernels can be examined. A dump may come from any of
 * them, so every build has all their folders, and only this header and its C file name them.
 */
#pragma once

#include "cmd/bt/arm64/regs.h"
#include "cmd/bt/x86_64/orc.h"
#include "cmd/bt/x86_64/regs.h"
#include "core/arch/arch.h"

#include <stddef.h>

struct backtrace;
struct direct_map;
struct insn;
struct json;
struct kernel;
struct paging;
struct strbuf;
struct unwind_options;
struct vmlinuz;

union regs {
	struct arm64_regs arm64; /* the largest comes first, so that {} clears it all */
	struct x86_64_regs x86_64;
	struct kregs native; /* of the running kernel */
	uint64_t words[sizeof(struct arm64_regs) / sizeof(uint64_t)];
};

enum saved_regs {
	REGS_NONE,
	REGS_CPU, /* only those that the CPU saves by itself */
	REGS_FULL,
};

struct futex_call {
	uint64_t addr;
	uint32_t op, value;
	bool has_timeout, is_compat;
};

enum function_role {
	ROLE_ORDINARY,
	ROLE_FORWARDS, /* a retpoline or a static call: going to it is an indirect jump */
	ROLE_RETURNS,  /* a return thunk: jumping to it is a return */
	ROLE_ENTRY,    /* entry code that lies outside the kernel's section of it */
};

struct processor {
	const char *name;
	uint16_t elf_machine;

	/* Code. */
	uint64_t code_base;  /* all of it, that of modules too, lies above */
	uint64_t kaslr_step; /* the kernel is moved by a multiple of it */
	uint8_t call_length; /* of a direct call */
	uint8_t call_pushes; /* bytes */
	/* What cannot be decoded is a trap. */
	struct insn (*decode)(const void *code, size_t size, uint64_t addr);
	enum function_role (*role_of)(const char *name);
	bool (*starts_stack)(const char *name, bool in_entry);
	bool shares_entries; /* between interrupts of the kernel and of user mode */
	/* False where a device's registers may lie, which reading disturbs. */
	bool (*may_be_code)(const struct kernel *kernel, uint64_t addr);
	/* May be NULL. Where a module's branch to `target` ends up, past any veneer. */
	uint64_t (*pass_veneer)(const struct kernel *kernel, uint64_t target);

	/* Registers. */
	size_t regs_size;     /* as an entry saves them, and as NT_PRSTATUS begins */
	size_t ip_at;	      /* the offset of the instruction pointer among them */
	size_t link_register; /* its index in `words`; 0 if calls push their return address */
	const char *ip_name;
	/* Whole lines, as crash lays them out. */
	void (*put_text)(struct strbuf *buf, const union regs *regs, enum saved_regs saved);
	void (*put_json)(struct json *json, const union regs *regs, enum saved_regs saved);
	/* Of a task that sleeps in the futex code. False unless it came through futex(). */
	bool (*futex_call)(const union regs *regs, struct futex_call *call);

	/* Tasks. */
	const char *saved_sp, *thread_pointer; /* members of task_struct */
	/* May be NULL. Complete what kernel_prepare() has found, before it reads the modules. */
	void (*prepare)(struct kernel *kernel);
	/* As unwind_task(), for a task that is alive. */
	void (*unwind)(struct kernel *kernel, const union regs *regs,
		       const struct unwind_options *options, struct backtrace *trace);

	/* Memory. Each fails without logging. */
	bool (*find_paging)(struct paging *paging, const char *vmcoreinfo);
	bool (*find_direct_map)(struct direct_map *map, const struct kernel *kernel, uint64_t pgd);

	/* Images. False unless `data` is a file that this processor boots. */
	bool (*find_payload)(const uint8_t *data, size_t size, struct vmlinuz *vmlinuz);
	/* May be NULL. Where to show an image that is not ELF; 0 if the file is no such image. */
	uint64_t (*place_flat_image)(int fd);
	uint64_t flat_text_offset; /* of _stext, where there is no symbol for the start */
};

#define PROCESSOR_NAMES "x86-64 or arm64"

/* Ends in NULL. */
extern const struct processor *const processors[];

/* NULL if there is none. */
const struct processor *processor_of_elf(unsigned int elf_machine);
