#include "cmd/bt/dump/dump.h"

#include "cmd/bt/kernel/prepare.h"
#include "core/base/log.h"
#include "symbols/kernel/kallsyms_packed.h"

/* Tasks and stacks are read once each, and go fastest through a cache that fits the CPU's. */
#define DATA_PAGES 32
#define CODE_PAGES 256
#define IMAGE_SPAN (96 << 20)
#define BUILD_ID_DIGITS 40

static void read_identity(struct dump *dump)
{
	const char *release = vmcoreinfo_find(dump->file.info, "OSRELEASE") ?: "";
	const char *id = vmcoreinfo_find(dump->file.info, "BUILD-ID") ?: "";
	struct kernel *kernel = &dump->kernel;

	memcpy(kernel->release, release, MIN(strcspn(release, "\n"), RELEASE_MAX - 1));
	if (strspn(id, "0123456789abcdef") != BUILD_ID_DIGITS || strspn(id, "0") == BUILD_ID_DIGITS)
		return;
	for (; kernel->build_id.size < BUILD_ID_DIGITS / 2; id += 2)
		kernel->build_id.bytes[kernel->build_id.size++] =
			strtoul((char[]){ id[0], id[1], '\0' }, NULL, 16);
}

/* VMCOREINFO points to the table from 6.0 on. */
static bool add_announced_symbols(struct dump *dump, uint64_t text)
{
	const struct kallsyms_layout layout = {
		.num_syms = vmcoreinfo_symbol(dump->file.info, "kallsyms_num_syms"),
		.names = vmcoreinfo_symbol(dump->file.info, "kallsyms_names"),
		.token_table = vmcoreinfo_symbol(dump->file.info, "kallsyms_token_table"),
		.token_index = vmcoreinfo_symbol(dump->file.info, "kallsyms_token_index"),
		.offsets = vmcoreinfo_symbol(dump->file.info, "kallsyms_offsets"),
		.relative_base = vmcoreinfo_symbol(dump->file.info, "kallsyms_relative_base"),
	};

	return layout.names &&
	       !kallsyms_add_packed(dump->kernel.symbols, dump->kernel.code, &layout);
}

static bool add_found_symbols(struct dump *dump, uint64_t text)
{
	return image_search_symbols(dump->kernel.symbols, dump->kernel.code,
				    (struct range){ text, text + IMAGE_SPAN }, text);
}

static bool add_image_symbols(struct dump *dump, uint64_t text)
{
	if (!dump->image)
		return false;
	vec_for_each(symbol, kallsyms_all(dump->image->kernel.symbols)) {
		uint64_t slide = symbol->addr >= dump->kernel.processor->code_base ?
					 dump->kernel.image_slide :
					 0;

		kallsyms_add(dump->kernel.symbols, symbol->addr + slide, symbol->type, symbol->name,
			     NULL);
	}
	return true;
}

static int read_symbols(struct dump *dump, uint64_t text)
{
	static bool (*const ways[])(struct dump *, uint64_t) = {
		add_image_symbols,
		add_announced_symbols,
		add_found_symbols,
	};

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		dump->kernel.symbols = kallsyms_new();
		if (ways[i](dump, text) && kernel_symbol(&dump->kernel, "_stext") == text)
			return 0;
		kallsyms_free(TAKE_PTR(dump->kernel.symbols));
	}
	return log_error(
		-ENODATA,
		"%s %s the kernel's symbol table. Give the image of Linux %s with --kernel.",
		dump->file.path,
		dump->file.cut_short ? "is cut short, and has lost" : "lacks, or has damage in,",
		dump->kernel.release);
}

int dump_open(struct dump **result, const char *path, const struct image *image)
{
	_cleanup_(dump_freep) struct dump *dump = xnew(struct dump);
	struct kernel *kernel = &dump->kernel;
	int err = dumpfile_open(&dump->file, path);
	uint64_t text;

	if (err)
		return err;
	if (paging_init(&dump->paging, &dump->file))
		return log_error(-ENOTSUP,
				 "the VMCOREINFO of %s does not lead to " PROCESSOR_NAMES
				 " page tables. It is damaged, or from a kernel older than 4.10.",
				 path);
	kernel->processor = dump->paging.processor;
	kernel->info = dump->file.info;
	kernel->code = pages_new(paging_read_page, &dump->paging, CODE_PAGES);
	kernel->data = pages_new(paging_read_page, &dump->paging, DATA_PAGES);
	text = vmcoreinfo_symbol(dump->file.info, "_stext");
	read_identity(dump);
	if (image) {
		err = image_check(image, kernel, "the dump");
		dump->image = image;
		kernel->image = image->kernel.code;
		kernel->image_slide = text - image->kernel.text;
	}
	err = err ?: read_symbols(dump, text);
	if (err)
		return err;
	if (dump->file.cut_short)
		log_note("%s is cut short. What it still holds follows.", path);
	kernel->types = kernel_read_types(kernel) ?: image ? image_types(image) : NULL;
	kernel_prepare(kernel, MODULE_SYMBOLS_READ);
	*result = TAKE_PTR(dump);
	return 0;
}

void dump_free(struct dump *dump)
{
	vec_deinit(&dump->tasks);
	kernel_deinit(&dump->kernel);
	pages_free(dump->kernel.code);
	pages_free(dump->kernel.data);
	paging_deinit(&dump->paging);
	dumpfile_deinit(&dump->file);
	free(dump);
}
