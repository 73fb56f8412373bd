#include "symbols/jit.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/base/text.h"

struct jit {
	const char *name, *remedy;
	const char *files[4]; /* their names, up to any dot */
	bool unnamed;
};

static struct jit jits[] = {
	{ "node",
	  "--perf-basic-prof --interpreted-frames-native-stack",
	  { "node", "nodejs", "libnode" } },
	{ ".NET", "DOTNET_PerfMapEnabled=1 in its environment", { "libcoreclr" } },
	{ "Erlang", "+JPperf true", { "beam" } },
};

struct jit *jit_of_file(const char *path)
{
	const char *name = basename(path);
	_cleanup_(freep) char *stem = xasprintf("%.*s", (int)strcspn(name, "."), name);

	for (size_t i = 0; i < ARRAY_SIZE(jits); i++)
		if (is_one_of(stem, jits[i].files))
			return &jits[i];
	return NULL;
}

void jit_note_unnamed(struct jit *jit)
{
	jit->unnamed = true;
}

void jit_hint(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(jits); i++)
		if (jits[i].unnamed)
			log_note(
				"hint: code that %s has compiled has no names, as there is no perf "
				"map. Start it with %s.",
				jits[i].name, jits[i].remedy);
}
