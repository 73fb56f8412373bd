#include "cmd/stacks/standard.h"

#include "core/base/alloc.h"
#include "core/base/text.h"

/* A module's own path need not have a dot either, so these go by name. */
static const char *const go_folders[] = {
	"archive",  "bufio",	"bytes",   "cmp",     "compress", "container", "context",
	"crypto",   "database", "debug",   "embed",   "encoding", "errors",    "expvar",
	"flag",	    "fmt",	"go",	   "hash",    "html",	  "image",     "index",
	"internal", "io",	"iter",	   "log",     "maps",	  "math",      "mime",
	"net",	    "os",	"path",	   "plugin",  "reflect",  "regexp",    "runtime",
	"slices",   "sort",	"strconv", "strings", "sync",	  "syscall",   "testing",
	"text",	    "time",	"unicode", "unique",  "vendor",	  "weak",      NULL
};

static const char *const java_packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun.", NULL };

static bool is_standard_python(const char *file)
{
	return starts_with(file, "<frozen ") ||
	       ((strstr(file, "/lib/python3.") || strstr(file, "/lib64/python3.")) &&
		!strstr(file, "-packages/"));
}

/* "os.Open" and "net/http.Get" are, and "go.uber.org/zap.New" is not. */
static bool is_standard_go(const char *name)
{
	bool has_folder = name[strcspn(name, "/([")] == '/';
	_cleanup_(freep) char *top =
		xasprintf("%.*s", (int)strcspn(name, has_folder ? "/" : "."), name);

	return is_one_of(top, go_folders) || starts_with(name, "golang.org/x/sys/");
}

/* The VM's stubs have no class. */
static bool is_standard_java(const char *name)
{
	return !strchr(name, '.') || starts_with_any(name, java_packages);
}

bool frame_is_standard(const struct frame *frame)
{
	switch (frame->language) {
	case LANGUAGE_PYTHON:
		return frame->object && is_standard_python(frame->object);
	case LANGUAGE_GO:
		return frame->name && is_standard_go(frame->name);
	case LANGUAGE_JAVA:
		return frame->name && is_standard_java(frame->name);
	default:
		return false;
	}
}
