/* C++ and Rust names as their authors wrote them. */
#pragma once

enum demangle_form {
	DEMANGLE_FULL,	/* int ns::twice<int>(int) */
	DEMANGLE_SHORT, /* ns::twice<int> */
};

/* A new string; NULL if the name is not mangled, or would take too much room or time. */
char *demangle(const char *name, enum demangle_form form);

/* Cut template arguments and ABI tags out of a short form, which leaves ns::twice. */
void demangle_strip_arguments(char *name);
