#include "symbols/elf/debuginfod.h"

#include "core/base/log.h"

#include <dlfcn.h>
#include <string.h>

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

int debuginfod_fetch(struct debuginfod *servers, const struct build_id *id)
{
	int fd = servers->find(servers->client, id->bytes, id->size, NULL);

	if (fd < 0 && fd != -ENOENT && !servers->complained) {
		log_note("debuginfod failed: %s. Some names may be missing; check DEBUGINFOD_URLS.",
			 strerror(-fd));
		servers->complained = true;
	}
	return fd;
}
