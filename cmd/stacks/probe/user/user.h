/* What the probes on user functions, on USDT markers and on allocators share. */
#pragma once

#include "cmd/stacks/probe/probe.h"
#include "cmd/stacks/probe/user/library.h"
#include "cmd/stacks/probe/user/place.h"
#include "cmd/stacks/probe/user/scope.h"
#include "cmd/stacks/probe/user/semaphore.h"
#include "cmd/stacks/probe/user/tracefs.h"

struct user_copies;

/* The `state` of probe_user_ops and probe_allocator_ops. */
struct user_probes {
	struct libraries libraries;
	const char *program;	       /* the BPF program that they run */
	uint32_t cookies;	       /* that have been given to sites */
	const struct bpf_object *obj;  /* once attached */
	bool binds;		       /* to the pids of the scope, for want of inherited probes */
	bool multi;		       /* attach through uprobe_multi links */
	const struct bpf_map *orphans; /* if the probes are bound to pids: those that they lost */
	struct semaphores *semaphores; /* once a file has needed them */
	struct user_copies *copies;    /* once attached */
	/* Add the sites that are wanted in a file. Returns 0 if it would be no loss to miss them.
	 */
	size_t (*add_sites)(struct probes *probes, struct object *object);
	struct user_events events;
	struct user_scope *scope; /* if the probes are inherited */
};

/* A path to the very file that was read, even a deleted one or one in a container. */
char *user_probes_path(const struct object *object);
/* A site at an address of `object`. Takes `name`. */
void user_probes_add(struct probes *probes, const struct object *object, char *name, uint64_t addr,
		     uint64_t semaphore);
/* Add the functions that the pattern matches. Returns how many it matched, placeable or not. */
size_t user_probes_add_functions(struct probes *probes);

/* In usdt.c. Add the sites in the files that were found, and append the names in one file. */
int usdt_resolve(struct probes *probes);
void usdt_offer(struct object *object, strvec *names);

/* In allocators.c. Would a file in which none was found have an allocator all the same? */
bool allocator_is_hidden(const struct object *object);

/* In attach.c. */
int user_probes_configure(struct probes *probes, struct bpf_object *obj);
int user_probes_attach(struct probes *probes, struct bpf_object *obj);
/* Place the sites of one file that still name their object. Logs failures. */
int user_probes_place_file(struct probes *probes, const struct object *object);
/* Place probes that run nothing, in one process. Needs uprobe_multi, and does not log. */
int user_probes_place_idle(struct probes *probes, const sitevec *sites, pid_t pid);
void user_probes_deinit(struct probes *probes);

/* In copies.c. Once the first files are placed, and while they are still open. */
void user_copies_begin(struct probes *probes);
void user_copies_notice(struct probes *probes, pid_t pid, const struct mapping_info *info);
/* Tells the user if calls may have been missed. */
void user_copies_free(struct user_copies *copies);

/* In the processor's folder. Before these sites of one file are placed. Logs failures. */
int user_probes_guard_nops(struct probes *probes, const struct object *object,
			   const sitevec *sites);
