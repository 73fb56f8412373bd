/* The members of arm64's struct processor that have files of their own. */
#pragma once

#include "cmd/bt/kernel/processor.h"

struct insn arm64_decode(const void *code, size_t size, uint64_t addr);
uint64_t arm64_pass_veneer(const struct kernel *kernel, uint64_t target);
/* Add the symbols of the variables that bt needs, if the kernel has none for any. */
void arm64_add_variables(struct kernel *kernel);

void arm64_put_text(struct strbuf *buf, const union regs *all, enum saved_regs saved);
void arm64_put_json(struct json *json, const union regs *all, enum saved_regs saved);
bool arm64_futex_call(const union regs *all, struct futex_call *call);

void arm64_unwind(struct kernel *kernel, const union regs *all,
		  const struct unwind_options *options, struct backtrace *trace);

/* How many bits of an address the CPU translates; 0 if `info` does not say. */
int arm64_address_bits(const char *info);
bool arm64_find_paging(struct paging *paging, const char *info);
bool arm64_find_direct_map(struct direct_map *map, const struct kernel *kernel, uint64_t pgd);
