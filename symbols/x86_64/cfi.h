/* Condensing what libdw says about a frame into a rule. */
#pragma once

#include "bpf/unwind/rule.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/* `narrow` is for i386. What a rule cannot express becomes RULE_UNSUPPORTED. */
struct unwind_rule cfi_condense(Dwarf_Frame *frame, bool narrow);
