/* Putting Python's frames in the place of the C frames that run them. */
#pragma once

#include "symbols/elf/cold.h"
#include "symbols/runtime/runtime.h"

struct python_interpreter {
	struct object *object;
	struct code_range loop, cold_loop; /* _PyEval_EvalFrameDefault */
	enum python_linking linking;
};

/* Returns false, having pushed nothing, if the frames are not those of this stack. */
bool python_interleave(const struct python_interpreter *interpreter, struct methods *methods,
		       const struct python_stack *python, const struct user_stack *walked,
		       struct user_stack *out);
/* Does the stack pass through the interpreter's loop? */
bool python_is_running(const struct python_interpreter *interpreter,
		       const struct user_stack *stack);
