/* The members of x86-64's struct processor that have files of their own. */
#pragma once

#include "cmd/bt/kernel/processor.h"

#define IMAGE_BASE 0xffffffff80000000

struct insn x86_64_decode(const void *code, size_t size, uint64_t addr);

void x86_64_put_text(struct strbuf *buf, const union regs *all, enum saved_regs saved);
void x86_64_put_json(struct json *json, const union regs *all, enum saved_regs saved);
bool x86_64_futex_call(const union regs *all, struct futex_call *call);

void x86_64_unwind(struct kernel *kernel, const union regs *all,
		   const struct unwind_options *options, struct backtrace *trace);

bool x86_64_find_paging(struct paging *paging, const char *info);
bool x86_64_find_direct_map(struct direct_map *map, const struct kernel *kernel, uint64_t pgd);
