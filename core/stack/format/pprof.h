/* Profiles as one gzipped protocol buffer, in the form of pprof's profile.proto. */
#pragma once

#include "core/out/output.h"
#include "core/stack/profile.h"

struct pprof;

/* What the profile says of itself. */
struct pprof_run {
	const char *title;
	const char *events, *weight; /* the types of a sample's values; `weight` may be NULL */
	enum profile_unit unit;	     /* without one, a sample weighs its count of periods */
	uint64_t period;	     /* between a timer's samples, in ns; or 0 */
	uint64_t began, ended;	     /* times of day */
};

/* As flamegraph_open(). A terminal is refused. */
int pprof_open(struct pprof **pprof, const char *path);
void pprof_free(struct pprof *pprof);
DEFINE_CLEANUP(struct pprof *, pprof_free);

/* The profile needs its `segments`, and need not outlive the call. Equal samples are merged. */
void pprof_add(struct pprof *pprof, const struct profile *profile);
/* Call once. Logs failures. */
int pprof_write(struct pprof *pprof, const struct pprof_run *run);
