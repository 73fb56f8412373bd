/* arm64 has no call of its own. The TLS of a new thread is a plain pointer. */
#include "cmd/syscalls/table/calls/calls.h"

const struct type t_tls = LONG(FORMAT_ADDRESS);
const struct type t_backwards_tls = LONG(FORMAT_ADDRESS, .direction = DIR_OUT);
