#include "cmd/bt/kernel/kernel.h"

#include "core/base/intern.h"

#include <linux/btf.h>

#define CONSTANTS_MAX (256 << 20)
#define TYPES_MIN (256 << 10) /* bytes */
#define LIST_MAX (4 << 20)    /* the most tasks that a kernel can have */

uint64_t kernel_symbol(const struct kernel *kernel, const char *name)
{
	const struct ksym *symbol = kallsyms_find(kernel->symbols, name);

	return symbol ? symbol->addr : 0;
}

struct range kernel_range(const struct kernel *kernel, const char *start, const char *end)
{
	return (struct range){ kernel_symbol(kernel, start), kernel_symbol(kernel, end) };
}

/* Without a symbol it is found among the constants. A BPF program's there would be far smaller. */
struct range kernel_find_btf(const struct kernel *kernel)
{
	const struct range named = kernel_range(kernel, "__start_BTF", "__stop_BTF");
	const struct range constants = kernel_range(kernel, "_etext", "_sinittext");
	uint32_t words[ARCH_PAGE_MIN / 4];
	struct btf_header header;

	if (named.start || kernel_symbol(kernel, "init_task"))
		return named;
	for (uint64_t page = constants.start & -ARCH_PAGE_MIN;
	     page < constants.end && page - constants.start + ARCH_PAGE_MIN < CONSTANTS_MAX;
	     page += ARCH_PAGE_MIN) {
		if (mem_read(kernel->code, page, words, sizeof(words)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			const uint64_t at = page + 4 * i;

			if ((uint16_t)words[i] == BTF_MAGIC &&
			    !mem_read(kernel->code, at, &header, sizeof(header)) &&
			    header.version == BTF_VERSION && !header.type_off &&
			    header.type_len >= TYPES_MIN && header.str_off == header.type_len)
				return (struct range){ at, at + header.hdr_len + header.str_off +
								   header.str_len };
		}
	}
	return named;
}

struct ktypes *kernel_read_types(const struct kernel *kernel)
{
	struct range btf = kernel_find_btf(kernel);

	return ktypes_from_btf(kernel->code, btf.start, btf.end);
}

ssize_t kernel_read_code(const struct kernel *kernel, uint64_t addr, void *buf, size_t size)
{
	if (!kernel->processor->may_be_code(kernel, addr))
		return -EFAULT;
	if (!kernel->data || !range_has(kernel->init_text, addr))
		return kernel->code->read(kernel->code, addr, buf, size);
	if (!kernel->image)
		return -ENODATA;
	return kernel->image->read(kernel->image, addr - kernel->image_slide, buf, size);
}

struct orc_row kernel_orc(const struct kernel *kernel, uint64_t addr)
{
	const struct ksym *symbol = kallsyms_at(kernel->symbols, addr);

	if (symbol && !symbol->module && ksym_is_code(symbol))
		return orc_find(kernel->code, &kernel->orc, addr);
	vec_for_each(module, &kernel->modules)
		if (range_has(module->text, addr))
			return orc_find(kernel->code, &module->orc, addr);
	return (struct orc_row){};
}

/* Follow the pointer at `link` in each node. Returns whether it led back to the head. */
static bool follow(const struct kernel *kernel, uint64_t head, size_t link, struct intern *seen,
		   void (*visit)(void *context, uint64_t node), void *context)
{
	uint64_t node = peek(kernel->data, head + link);

	while (node != head) {
		const size_t known = seen->ends.count;
		uint64_t next;

		if (node < KERNEL_HALF || node % 8 || known == LIST_MAX ||
		    mem_read(kernel->data, node + link, &next, sizeof(next)) ||
		    intern_add(seen, &node, sizeof(node)) < known)
			return false;
		visit(context, node);
		node = next;
	}
	return true;
}

bool kernel_walk(const struct kernel *kernel, uint64_t head,
		 void (*visit)(void *context, uint64_t node), void *context)
{
	_cleanup_(intern_deinit) struct intern seen = {};
	bool whole = follow(kernel, head, 0, &seen, visit, context);

	if (!whole)
		follow(kernel, head, sizeof(uint64_t), &seen, visit, context);
	return whole;
}

static void append(void *nodes, uint64_t node)
{
	vec_push((addrvec *)nodes, node);
}

bool kernel_list(const struct kernel *kernel, uint64_t head, addrvec *nodes)
{
	return kernel_walk(kernel, head, append, nodes);
}
