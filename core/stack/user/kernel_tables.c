#include "core/stack/user/kernel_tables.h"

#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/base/log.h"
#include "core/base/vec.h"
#include "core/event/loader.h"
#include "core/event/maps.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

/* A page of code takes about 70 cells, so half of the smaller size serves 28 MiB of it. */
#define CELLS (1 << 20)
#define CELLS_WIDE (4 << 20)
/* Ample for a walk that is under way to end. */
#define WALK_NS (100 * NS_PER_MS)
#define RULES_SIZE (UNWIND_MAX_RULES * sizeof(struct unwind_rule))

struct loaded_file {
	struct unwind_file entry;
	UT_hash_handle hh;
	struct object *object;
	unsigned int generation; /* in which its directory was made */
	uint64_t unlinked;	 /* when the kernel ceased to know it; 0 until then */
};

struct link {
	struct unwind_file_key key;
	uint32_t id;
};

struct kernel_tables {
	struct unwind_tables *tables;
	struct loaded_file *files;
	VEC(struct link) links;
	int files_fd;

	struct unwind_rule *rules;
	size_t rule_count;
	/* Generations take the two halves in turn, so no walk under way sees its rows change. */
	union unwind_cell *cells;
	uint32_t cell_count, used;
	unsigned int generation;
};

void kernel_tables_configure(struct bpf_object *obj, bool wide)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(obj, "unwind_cells"),
				 (wide ? CELLS_WIDE : CELLS) / UNWIND_BLOCK_CELLS);
}

int kernel_tables_open(struct kernel_tables **result, struct bpf_object *obj,
		       struct unwind_tables *tables)
{
	struct kernel_tables *loaded = *result = xnew(struct kernel_tables);
	const struct bpf_map *cells = bpf_object__find_map_by_name(obj, "unwind_cells");

	loaded->tables = tables;
	loaded->files_fd = bpf_object__find_map_fd_by_name(obj, "unwind_files");
	loaded->cell_count = bpf_map__max_entries(cells) * UNWIND_BLOCK_CELLS;
	loaded->cells =
		loader_map_memory(obj, "unwind_cells", loaded->cell_count * sizeof(*loaded->cells));
	loaded->rules = loader_map_memory(obj, "unwind_rules", RULES_SIZE);
	if (!loaded->cells || !loaded->rules)
		return log_errno("cannot map the unwind tables");
	return 0;
}

static void loaded_file_free(struct loaded_file *file)
{
	object_release(file->object);
	free(file);
}

void kernel_tables_free(struct kernel_tables *loaded)
{
	if (!loaded)
		return;
	if (loaded->cells)
		munmap(loaded->cells, loaded->cell_count * sizeof(*loaded->cells));
	if (loaded->rules)
		munmap(loaded->rules, RULES_SIZE);
	hash_release(loaded->files, loaded_file_free);
	vec_deinit(&loaded->links);
	free(loaded);
}

/* The position of `count` zeroed cells; 0 if there is no room. */
static uint32_t allocate(struct kernel_tables *loaded, uint32_t count)
{
	uint32_t half = loaded->cell_count / 2,
		 at = 1 + loaded->generation % 2 * half + loaded->used;

	if (count >= half - loaded->used)
		return 0;
	loaded->used += count;
	memset(&loaded->cells[at], 0, count * sizeof(*loaded->cells));
	return at;
}

static struct loaded_file *find_file(const struct kernel_tables *loaded, uint32_t id)
{
	struct loaded_file *file;

	HASH_FIND(hh, loaded->files, &id, sizeof(id), file);
	return file;
}

struct object *kernel_tables_object(const struct kernel_tables *loaded, uint32_t id)
{
	const struct loaded_file *file = find_file(loaded, id);

	return file ? file->object : NULL;
}

/* NULL if there is no room for its directory. */
static const struct unwind_file *entry_of(struct kernel_tables *loaded, struct object *object)
{
	struct loaded_file *file = find_file(loaded, object->id);

	if (!file) {
		file = xnew(struct loaded_file);
		file->entry.id = object->id;
		file->entry.pages = tables_page_count(loaded->tables, object);
		file->object = object;
		object_hold(object);
		HASH_ADD(hh, loaded->files, entry.id, sizeof(file->entry.id), file);
	}
	if (TAKE(file->generation, loaded->generation) != loaded->generation ||
	    !file->entry.directory)
		file->entry.directory = allocate(loaded, file->entry.pages);
	return file->entry.directory ? &file->entry : NULL;
}

static void load_new_rules(struct kernel_tables *loaded)
{
	size_t count;
	const struct unwind_rule *rules = tables_rules(loaded->tables, &count);

	for (; loaded->rule_count < count; loaded->rule_count++)
		loaded->rules[loaded->rule_count] = rules[loaded->rule_count];
}

void kernel_tables_load(struct kernel_tables *loaded, struct object *object, uint64_t offset)
{
	const struct unwind_file *entry = entry_of(loaded, object);
	uint64_t index = offset / UNWIND_PAGE_SIZE;
	const struct unwind_page *page;
	uint32_t at;

	if (!entry || index >= entry->pages || loaded->cells[entry->directory + index].number)
		return;
	page = tables_page(loaded->tables, object, index);
	at = allocate(loaded, 1 + page->count);
	if (!at)
		return;
	load_new_rules(loaded);
	loaded->cells[at].number = page->count;
	memcpy(&loaded->cells[at + 1], page->rows, page->count * sizeof(*page->rows));
	__atomic_store_n(&loaded->cells[entry->directory + index].number, at, __ATOMIC_RELEASE);
}

/* Copies come in bursts, and the kernel takes no sample while one of its maps is being changed. */
static bool is_linked(const struct kernel_tables *loaded, const struct unwind_file_key *key)
{
	for (size_t i = loaded->links.count; i--;)
		if (!memcmp(&loaded->links.items[i].key, key, sizeof(*key)))
			return true;
	return false;
}

void kernel_tables_link(struct kernel_tables *loaded, const struct unwind_file_key *key,
			struct object *object, uint32_t shift)
{
	static const struct unwind_file not_elf;
	const struct unwind_file *entry = object ? entry_of(loaded, object) : &not_elf;
	struct unwind_file value;

	if (!entry || is_linked(loaded, key))
		return;
	value = *entry;
	value.shift = shift;
	if (!map_update(loaded->files_fd, key, &value, BPF_NOEXIST))
		vec_push(&loaded->links, { *key, entry->id });
}

static void unlink_file(struct kernel_tables *loaded, uint32_t id)
{
	for (size_t i = loaded->links.count; i--;) {
		struct link *link = &loaded->links.items[i];

		if (link->id == id) {
			map_delete(loaded->files_fd, &link->key);
			*link = loaded->links.items[--loaded->links.count];
		}
	}
}

void kernel_tables_retire(struct kernel_tables *loaded, uint64_t read_up_to, uint64_t now)
{
	struct loaded_file *file, *next;

	HASH_ITER(hh, loaded->files, file, next) {
		if (!file->unlinked && object_is_unwanted(file->object)) {
			unlink_file(loaded, file->entry.id);
			file->unlinked = now;
		} else if (file->unlinked && read_up_to > file->unlinked + WALK_NS) {
			HASH_DEL(loaded->files, file);
			loaded_file_free(file);
		}
	}
}

void kernel_tables_renew(struct kernel_tables *loaded)
{
	struct loaded_file *file, *next;

	vec_for_each(link, &loaded->links)
		map_delete(loaded->files_fd, &link->key);
	loaded->links.count = 0;
	HASH_ITER(hh, loaded->files, file, next) {
		if (file->generation != loaded->generation) {
			HASH_DEL(loaded->files, file);
			tables_forget(loaded->tables, file->entry.id);
			loaded_file_free(file);
		}
	}
	loaded->generation++;
	loaded->used = 0;
}
