#include "symbols/elf/debugfile.h"

#include "core/base/log.h"
#include "core/base/strbuf.h"
#include "core/os/helper.h"

#include <dlfcn.h>
#include <limits.h>
#include <lzma.h>
#include <string.h>

#define DEBUG_DIR "/usr/lib/debug"
#define EMBEDDED_MAX (128 << 20)
#define CHUNK (64 << 10)

/* How a debug file is recognised: by the build id if there is one. */
struct proof {
	const struct build_id *id;
	uint32_t checksum;
};

static bool has_checksum(const struct elf_file *file, uint32_t expected)
{
	_cleanup_(freep) uint8_t *chunk = xmalloc(CHUNK);
	uint32_t checksum = 0;

	if (file->size > ELF_DWARF_MAX)
		return false;
	for (uint64_t at = 0; at < file->size;) {
		ssize_t got = pread(file->fd, chunk, CHUNK, at);

		if (got <= 0)
			return false;
		checksum = lzma_crc32(chunk, got, checksum);
		at += got;
		helper_progress();
	}
	return checksum == expected;
}

static struct elf_file *proved(int fd, const struct proof *proof)
{
	_cleanup_(elf_file_freep) struct elf_file *file = NULL;

	if (elf_file_open(&file, fd))
		return NULL;
	if (proof->id->size ? build_id_equal(&file->build_id, proof->id) :
			      has_checksum(file, proof->checksum))
		return TAKE_PTR(file);
	return NULL;
}

_printf_(3, 4) static struct elf_file *try_path(const struct debug_search *search,
						const struct proof *proof, const char *format, ...)
{
	_cleanup_(strbuf_deinit) struct strbuf path = {};
	struct elf_file *file;
	va_list args;

	va_start(args, format);
	strbuf_vprintf(&path, format, args);
	va_end(args);
	file = proved(root_open(search->root, strbuf_str(&path)), proof);
	return file || !search->root ? file : proved(root_open(NULL, path.data), proof);
}

struct elf_file *debugfile_by_build_id(const struct debug_search *search, const struct build_id *id)
{
	_cleanup_(strbuf_deinit) struct strbuf hex = {};

	if (!id->size)
		return NULL;
	for (size_t i = 1; i < id->size; i++)
		strbuf_put_hex(&hex, id->bytes[i], 2);
	return try_path(search, &(struct proof){ id }, DEBUG_DIR "/.build-id/%02x/%s.debug",
			id->bytes[0], strbuf_str(&hex));
}

#define LIBRARY "libdebuginfod.so.1"

struct debuginfod {
	void *client;
	int (*find)(void *client, const unsigned char *id, int size, char **path);
	void (*end)(void *client);
	bool complained;
};

#ifdef KTRACE_STATIC
static bool load_client(struct debuginfod *servers)
{
	log_note("a static build cannot fetch debug files, so only local ones are used. "
		 "Install them, or use the dynamic build.");
	return false;
}
#else
static bool load_client(struct debuginfod *servers)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);

	if (library) {
		void *(*begin)(void) = dlsym(library, "debuginfod_begin");

		servers->find = dlsym(library, "debuginfod_find_debuginfo");
		servers->end = dlsym(library, "debuginfod_end");
		servers->client = begin && servers->find && servers->end ? begin() : NULL;
	}
	if (!servers->client)
		log_note("cannot load " LIBRARY ", so only local debug files are used. "
			 "Install elfutils' debuginfod client.");
	return servers->client;
}
#endif

struct debuginfod *debuginfod_open(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	struct debuginfod servers = {};

	if (!urls || !*urls) {
		log_note("DEBUGINFOD_URLS names no server, so only local debug files are used. "
			 "sudo drops it unless given --preserve-env=DEBUGINFOD_URLS.");
		return NULL;
	}
	return load_client(&servers) ? xmemdup(&servers, sizeof(servers)) : NULL;
}

void debuginfod_close(struct debuginfod *servers)
{
	if (servers)
		servers->end(servers->client);
	free(servers);
}

struct elf_file *debugfile_download(struct debuginfod *servers, const struct build_id *id)
{
	int fd = servers && id->size ? servers->find(servers->client, id->bytes, id->size, NULL) :
				       -ENOENT;

	if (fd < 0 && fd != -ENOENT && !TAKE(servers->complained, true))
		log_note("debuginfod failed: %s. Some names may be missing; check DEBUGINFOD_URLS.",
			 strerror(-fd));
	return proved(fd, &(struct proof){ id });
}

/* Both kinds of link are a path, then the means to recognise the file. */
static const char *read_link(const struct elf_file *file, const char *section, size_t *size)
{
	GElf_Shdr header;
	Elf_Scn *found = elf_section_named(file->elf, section, &header);
	Elf_Data *data = found && header.sh_size < PATH_MAX ? elf_section_data(found) : NULL;

	if (!data || !memchr(data->d_buf, '\0', data->d_size))
		return NULL;
	*size = data->d_size;
	return data->d_buf;
}

static int folder_length(const char *path)
{
	return basename(path) - path;
}

static struct elf_file *try_debuglink(const struct debug_search *search,
				      const struct elf_file *file)
{
	static const char *const places[][2] = { { "", ".debug/" }, { DEBUG_DIR, "" }, { "", "" } };
	struct proof proof = { &file->build_id };
	struct elf_file *found = NULL;
	size_t size, checksum_at;
	const char *name = read_link(file, ".gnu_debuglink", &size);

	if (!name || strchr(name, '/'))
		return NULL;
	checksum_at = roundup(strlen(name) + 1, 4);
	if (checksum_at + sizeof(proof.checksum) > size)
		return NULL;
	memcpy(&proof.checksum, name + checksum_at, sizeof(proof.checksum));

	/* The object's own folder is last, since a link may have the object's own name. */
	for (size_t i = 0; i < ARRAY_SIZE(places) && !found; i++)
		found = try_path(search, &proof, "%s%.*s%s%s", places[i][0],
				 folder_length(search->path), search->path, places[i][1], name);
	return found;
}

struct elf_file *debugfile_find(const struct debug_search *search, const struct elf_file *file)
{
	return debugfile_by_build_id(search, &file->build_id) ?: try_debuglink(search, file);
}

const char *debugfile_shared_link(const struct elf_file *file, struct build_id *id)
{
	size_t size;
	const char *path = read_link(file, ".gnu_debugaltlink", &size);

	if (!path || !build_id_set(id, path + strlen(path) + 1, size - strlen(path) - 1))
		return NULL;
	return path;
}

struct elf_file *debugfile_find_shared(const struct debug_search *search,
				       const struct elf_file *file)
{
	struct build_id id;
	struct proof proof = { &id };
	struct elf_file *found;
	const char *path = debugfile_shared_link(file, &id);

	if (!path)
		return NULL;
	found = try_path(search, &proof, "%.*s%s", *path == '/' ? 0 : folder_length(search->path),
			 search->path, path);
	if (!found)
		found = try_path(search, &proof, DEBUG_DIR "/.dwz/%s", basename(path));
	return found ?: debugfile_by_build_id(search, &id);
}

struct elf_file *debugfile_embedded(const struct elf_file *file)
{
	_cleanup_(elf_endp) Elf *elf = elf_file_begin(file);
	_cleanup_(freep) uint8_t *image = NULL;
	struct elf_file *embedded = NULL;
	uint64_t memory = EMBEDDED_MAX;
	size_t used = 0, size = 0;
	GElf_Shdr header;
	Elf_Data *data = elf_section_data(elf_section_named(elf, ".gnu_debugdata", &header));

	if (!data)
		return NULL;
	/* Only the pages that are written take memory. */
	image = malloc(EMBEDDED_MAX);
	if (image && lzma_stream_buffer_decode(&memory, 0, NULL, data->d_buf, &used, data->d_size,
					       image, &size, EMBEDDED_MAX) == LZMA_OK)
		elf_file_open(&embedded, elf_image_fd(image, size));
	return embedded;
}
