/* cmocka, with the headers that it expects its user to have included. */
#pragma once

#include "test/unit/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
