/*
 * The places that a pattern names, and the probes on them. The kind of probe fixes the BPF
 * program's type, so the order is resolve, configure, load, attach. The object includes
 * bpf/stacks/probe.bpf.h, which has a program for each kind.
 */
#pragma once

#include "cmd/stacks/probe/pattern.h"
#include "core/event/target.h"
#include "core/event/tracepoint.h"
#include "core/os/perf_event.h"
#include "core/out/output.h"

struct bpf_object;
struct bpf_program;
struct mapping_info;
struct probes;
struct record;

/* A pattern that matches more is refused before anything attaches. */
#define PROBES_MAX 2048

/* How kernel functions are probed. */
enum probe_method {
	METHOD_BEST,
	METHOD_MULTI,
	METHOD_KPROBE,
	METHOD_FENTRY,
};

/* What a stack is taken for. */
enum probe_mode {
	MODE_PATTERN,
	MODE_SAMPLE,
	MODE_OFF_CPU,
	MODE_WALL,
	MODE_LEAKS,
};

struct probe_request {
	enum probe_mode mode;
	const struct pattern *pattern; /* NULL in any other mode */
	unsigned int frequency;	       /* of the timer, in Hz */
	enum probe_method method;      /* resolving replaces METHOD_BEST by its choice */
	unsigned int symbolizer_flags; /* for finding the symbols of a user probe */
	const struct target_options *scope;
	bool list_only; /* nothing will be attached, so no limit or privilege applies */
};

struct probe_site {
	char *name;	    /* as --list prints it */
	char *path;	    /* that opens a user probe's file; else NULL */
	const char *object; /* the name of that file, for people; NULL once attached */
	uint64_t addr;	    /* a kernel address, an offset in the file, or the kind's own number */
	uint64_t semaphore; /* a USDT probe's, as an offset in the file; else 0 */
	/* Of an allocator's: its enum leak_role. Sites of one cookie and kind are placed together.
	 */
	uint8_t role;
	bool at_return;
	uint32_t cookie;
};

typedef VEC(struct probe_site) probe_sites;

void probe_sites_deinit(probe_sites *sites);

/* One kind of probe, in a file of its own. Each function logs its own failures. */
struct probe_ops {
	/* Add at least one site, or say why there is none. */
	int (*resolve)(struct probes *probes);
	/* Before loading: choose the programs, with probes_use_program(). */
	int (*configure)(struct probes *probes, struct bpf_object *obj);
	/* Keep each descriptor with probes_hold(), and count the sites in `attached`. */
	int (*attach)(struct probes *probes, struct bpf_object *obj);
	/* Optional. Called at least every STREAM_REFRESH_NS, to keep the probes working. */
	void (*poll)(struct probes *probes);
	/* Optional. Some process has mapped code. */
	void (*notice)(struct probes *probes, pid_t pid, const struct mapping_info *info);
	/* Optional. Report what was missed since the last call, and return any remedy. */
	const char *(*tell_losses)(struct probes *probes, struct output *out, uint64_t time);
	/* Not for a timer. Whole patterns that could follow from the one begun in `prefix`. */
	void (*complete)(const struct probe_request *request, const char *prefix, strvec *words);
	void (*deinit)(struct probes *probes); /* called if there is a `state` */
};

extern const struct probe_ops probe_kernel_ops, probe_tracepoint_ops, probe_timer_ops;
extern const struct probe_ops probe_user_ops, probe_allocator_ops;

/* Zero may be deinitialised, which detaches. */
struct probes {
	struct probe_request request;
	const struct probe_ops *ops;
	probe_sites sites; /* by name, once resolved */
	size_t attached;
	uint64_t complete_since;     /* when a file that turned up late last got its probes */
	const struct target *target; /* from probes_configure() on */
	fdvec fds;
	void *state; /* the kind's own */
};

int probes_resolve(struct probes *probes, const struct probe_request *request);
int probes_configure(struct probes *probes, struct bpf_object *obj, const struct target *target);
/* Sites that the kernel refuses are reported; it fails only if none is left. */
int probes_attach(struct probes *probes, struct bpf_object *obj);
/* After each wait of the session. */
void probes_poll(struct probes *probes);
/* Take in a RECORD_SIDEBAND. */
void probes_notice(struct probes *probes, const struct record *record);
const char *probes_tell_losses(struct probes *probes, struct output *out, uint64_t time);
/* For a run that has counted nothing: say so, and why that might be. */
void probes_explain_silence(const struct probes *probes);
/* Before the BPF object is closed. */
void probes_deinit(struct probes *probes);

/* As the feature_lacks_*() functions: can this user probe user code on this kernel? */
const char *probes_lack_user_functions(void);

/* Is a LIBRARY:FUNCTION that names no function a CATEGORY:EVENT, as perf writes tracepoints? */
bool probes_mean_tracepoint(const struct probe_request *request);

void probes_complete(const struct probe_request *request, const char *prefix, strvec *words);

/* For the kinds. */

/* Would resolving find anything? None of these logs. */
bool probe_user_has_match(const struct probe_request *request);
bool probe_tracepoint_has_match(const struct probe_request *request);
bool probe_tracepoint_may_be_category(const char *name);

/* Have the program of that name loaded. */
struct bpf_program *probes_use_program(struct bpf_object *obj, const char *name);
int probes_program_fd(const struct bpf_object *obj, const char *name);
/* Keep `fd` until the probes detach. Returns 0; a negative `fd` is an errno and is returned. */
int probes_hold(struct probes *probes, int fd);
/* Run a program on a perf event, and hold that. `event` may be a negative errno. Neither logs. */
int probes_attach_event(struct probes *probes, int event, int program_fd, uint64_t cookie);
/* Only give it the program. A cookie other than 0 takes a link, which is added to `held`. */
int probes_set_program(fdvec *held, int event, int program_fd, uint64_t cookie);
