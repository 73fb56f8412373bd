#include "cmd/syscalls/bpf/newstack.h"

/* The kernel's limit on the strings of one exec. */
#define STRINGS_MAX (6 << 20)

struct recovery {
	struct mem *before, *stack;
	unsigned int word;
	struct strbuf *found;
};

/* Returns whether all of it could be read. */
static bool read_range(struct mem *mem, uint64_t start, uint64_t end, struct strbuf *text)
{
	while (end - start > text->len && text->len < STRINGS_MAX) {
		size_t size = MIN(end - start - text->len, 4096);
		ssize_t got = mem->read(mem, start + text->len, strbuf_reserve(text, size), size);

		if (got <= 0)
			break;
		text->len += got;
	}
	return text->len == end - start;
}

static void restore(const struct recovery *recovery, uint64_t address, const char *text)
{
	chunks_add(recovery->found, CHUNK_MEMORY, address, text, strlen(text) + 1);
}

static void restore_list(const struct recovery *recovery, uint64_t list, uint64_t start,
			 uint64_t end, bool interpreted)
{
	_cleanup_(vec_deinitp) VEC(uint64_t) pointers = {};
	_cleanup_(vec_deinitp) VEC(const char *) strings = {};
	_cleanup_(strbuf_deinit) struct strbuf text = {};
	bool whole = read_range(recovery->stack, start, end, &text), terminated = false;
	const char *at = strbuf_str(&text), *limit = at + text.len;
	uint64_t pointer = 0;
	size_t shift = 0;

	for (size_t len; (len = strlen(at)) < (size_t)(limit - at); at += len + 1)
		vec_push(&strings, at);
	while (!mem_read(recovery->before, list + pointers.count * recovery->word, &pointer,
			 recovery->word) &&
	       !(terminated = !pointer))
		vec_push(&pointers, pointer);

	/* An interpreter's words replace the first, so the others are counted from the end. */
	if (interpreted && !(whole && terminated && strings.count >= pointers.count))
		return;
	if (interpreted)
		shift = strings.count - pointers.count;
	for (size_t i = interpreted; i < pointers.count && i + shift < strings.count; i++)
		restore(recovery, pointers.items[i], strings.items[i + shift]);
}

void newstack_recover(const struct sys_enter_record *entry, struct mem *before,
		      const struct sys_enter_record *again, struct mem *stack, struct strbuf *found)
{
	enum abi abi = entry->head.event.flags & SYS_COMPAT ? ABI_COMPAT : ABI_NATIVE;
	const struct recovery recovery = { before, stack, abi_word(abi), found };
	const struct sys_call *call = sys_call_by_number(abi, entry->head.nr);
	bool at_directory = call && !strcmp(call->name, "execveat");
	const __u64 *args = entry->args + at_directory, *bounds = again->args;
	_cleanup_(strbuf_deinit) struct strbuf name = {};

	/* A name that is relative to a descriptor is rewritten. */
	read_range(stack, bounds[3], bounds[3] + PATH_MAX, &name);
	if (name.len && memchr(name.data, '\0', name.len) &&
	    !(at_directory && !strncmp(name.data, "/dev/fd/", strlen("/dev/fd/"))))
		restore(&recovery, args[0], name.data);
	restore_list(&recovery, args[1], bounds[0], bounds[1],
		     again->head.event.flags & SYS_INTERPRETED);
	restore_list(&recovery, args[2], bounds[2], bounds[3], false);
}
