/* A code object's name, file and lines, from the bytes that a reader has copied. */
#pragma once

#include "bpf/runtime/python.h"
#include "symbols/runtime/method.h"

struct method *python_code_describe(const struct python_code *code);
