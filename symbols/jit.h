/* JIT compilers that write a perf map only if they are told to. */
#pragma once

struct jit;

/* The one that a mapped file belongs to, or NULL. */
struct jit *jit_of_file(const char *path);
/* Its code was in a stack, and its process had no perf map. */
void jit_note_unnamed(struct jit *jit);
/* At the end of a run: say how to get a map from each that was so noted. */
void jit_hint(void);
