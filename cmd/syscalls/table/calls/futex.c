/* What threads libraries are built on: futexes, restartable sequences and barriers. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/futex.h>
#include <linux/membarrier.h>

/* clang-format off */
#define PAIR(op) { #op, op }, { #op "_PRIVATE", op | FUTEX_PRIVATE_FLAG }
#define TIMED(op) { #op, op }, { #op "_PRIVATE", op | FUTEX_PRIVATE_FLAG }, \
	{ #op "|FUTEX_CLOCK_REALTIME", op | FUTEX_CLOCK_REALTIME }, \
	{ #op "_PRIVATE|FUTEX_CLOCK_REALTIME", op | FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME }
#define LISTED(name, op) { name, op }, { name "_PRIVATE", (op) | FUTEX_PRIVATE_FLAG }
#define ROBUST(name, op) LISTED(#name "_LIST64", (op) | 0x200), LISTED(#name "_LIST32", (op) | 0x600)
/* clang-format on */

static const struct names operations = NAMES(
	"FUTEX_???", TIMED(FUTEX_WAIT), PAIR(FUTEX_WAKE), TIMED(FUTEX_WAIT_BITSET),
	PAIR(FUTEX_WAKE_BITSET), N(FUTEX_FD),
	{ "FUTEX_FD|FUTEX_PRIVATE_FLAG", FUTEX_FD | FUTEX_PRIVATE_FLAG }, PAIR(FUTEX_REQUEUE),
	PAIR(FUTEX_CMP_REQUEUE), PAIR(FUTEX_WAKE_OP), PAIR(FUTEX_LOCK_PI), PAIR(FUTEX_UNLOCK_PI),
	PAIR(FUTEX_TRYLOCK_PI), TIMED(FUTEX_WAIT_REQUEUE_PI), PAIR(FUTEX_CMP_REQUEUE_PI),
	PAIR(FUTEX_LOCK_PI2), ROBUST(FUTEX_UNLOCK_PI, FUTEX_UNLOCK_PI),
	ROBUST(FUTEX_UNLOCK_WAKE, FUTEX_WAKE), ROBUST(FUTEX_UNLOCK_BITSET, FUTEX_WAKE_BITSET));
static const struct names wake_operations =
	NAMES("FUTEX_OP_???", N(FUTEX_OP_SET), N(FUTEX_OP_ADD), N(FUTEX_OP_OR), N(FUTEX_OP_ANDN),
	      N(FUTEX_OP_XOR));
static const struct names wake_comparisons =
	NAMES("FUTEX_OP_CMP_???", N(FUTEX_OP_CMP_EQ), N(FUTEX_OP_CMP_NE), N(FUTEX_OP_CMP_LT),
	      N(FUTEX_OP_CMP_LE), N(FUTEX_OP_CMP_GT), N(FUTEX_OP_CMP_GE));
static const struct names bitsets = NAMES(NULL, N(FUTEX_BITSET_MATCH_ANY));
static const struct type t_bitset = ENUM(bitsets);

static void put_shifted(struct decoder *d, const struct names *names, uint32_t value,
			const char *shift)
{
	const char *name = names_find(names, value);

	put_name(d, name, value);
	put_raw(d, shift);
	put_comment(d, name ? NULL : names->unknown);
}

static void show_wake_operation(struct decoder *d, uint64_t value)
{
	put_open(d, GROUP_TEXT);
	if (value >> 28 & FUTEX_OP_OPARG_SHIFT) {
		put_name(d, "FUTEX_OP_OPARG_SHIFT", FUTEX_OP_OPARG_SHIFT);
		put_raw(d, "<<28|");
	}
	put_shifted(d, &wake_operations, value >> 28 & 7, "<<28");
	put_raw(d, "|");
	put_hex(d, value >> 12 & 0xfff);
	put_raw(d, "<<12|");
	put_shifted(d, &wake_comparisons, value >> 24 & 0xf, "<<24");
	put_raw(d, "|");
	put_hex(d, value & 0xfff);
	put_close(d);
}

#define VAL (val, t_uint)
#define REQUEUE VAL, (val2, t_uint), (uaddr2, t_addr)

#define FUTEX(name, timespec)                                                                      \
	SYSCALL(name, 0, r_int, (uaddr, t_addr), (futex_op, ENUM(operations)),                     \
		(rest, TYPE(CASES(ARG32(1),                                                        \
				  PARAMS(VAL, (timeout, t_addr), (uaddr2, t_addr), (val3, t_hex)), \
				  (FUTEX_WAIT, PARAMS(VAL, (timeout, IN(timespec)))),              \
				  (FUTEX_WAKE, PARAMS(VAL)),                                       \
				  (FUTEX_WAIT_BITSET,                                              \
				   PARAMS(VAL, (timeout, IN(timespec)), (val3, t_bitset, AT(5)))), \
				  (FUTEX_WAKE_BITSET, PARAMS(VAL, (val3, t_bitset, AT(5)))),       \
				  (FUTEX_FD, PARAMS(VAL)), (FUTEX_REQUEUE, PARAMS(REQUEUE)),       \
				  (FUTEX_CMP_REQUEUE, PARAMS(REQUEUE, (val3, t_uint))),            \
				  (FUTEX_CMP_REQUEUE_PI, PARAMS(REQUEUE, (val3, t_uint))),         \
				  (FUTEX_WAKE_OP,                                                  \
				   PARAMS(REQUEUE, (val3, CUSTOM(32, show_wake_operation)))),      \
				  (FUTEX_LOCK_PI, PARAMS((timeout, IN(timespec), AT(3)))),         \
				  (FUTEX_LOCK_PI2, PARAMS((timeout, IN(timespec), AT(3)))),        \
				  (FUTEX_UNLOCK_PI, t_none), (FUTEX_TRYLOCK_PI, t_none),           \
				  (FUTEX_WAIT_REQUEUE_PI,                                          \
				   PARAMS(VAL, (timeout, IN(timespec)), (uaddr2, t_addr)))),       \
			    .mask = 0x7f)))

FUTEX(futex, t_timespec);
FUTEX(futex_time64, t_timespec64);

static const struct type t_futex2_flags =
	FLAGS(NAMES("FUTEX2_???", { "FUTEX2_SIZE_U8", 0, 3 }, { "FUTEX2_SIZE_U16", 1, 3 },
		    { "FUTEX2_SIZE_U32", 2, 3 }, { "FUTEX2_SIZE_U64", 3, 3 }, V(FUTEX2_NUMA, 4),
		    V(FUTEX2_MPOL, 8), V(FUTEX2_PRIVATE, 128)));

#define WAITER(flag_type)                                                                    \
	STRUCT(struct uapi_futex_waitv, (val, t_hex64), (uaddr, t_addr), (flags, flag_type), \
	       (__reserved, t_hex, .when = IF_NONZERO))

static const struct type t_waiter =
	WAITER(FLAGS(NAMES("FUTEX_???", N(FUTEX_32), N(FUTEX_PRIVATE_FLAG))));

SYSCALL(futex_waitv, 0, r_int,
	(waiters,
	 IN(ARRAY(t_waiter, ARG32(1), .max = FUTEX_WAITV_MAX * sizeof(struct uapi_futex_waitv)))),
	(nr_futexes, t_uint), (flags, t_hex), (timeout, IN(t_timespec64)), (clockid, t_clock));
SYSCALL(futex_wake, 0, r_int, (uaddr, t_addr), (mask, ENUM_LONG(bitsets)), (nr, t_int),
	(flags, t_futex2_flags));
SYSCALL(futex_wait, 0, r_int, (uaddr, t_addr), (val, t_ulong), (mask, ENUM_LONG(bitsets)),
	(flags, t_futex2_flags), (timeout, IN(t_timespec64)), (clockid, t_clock));
SYSCALL(futex_requeue, 0, r_int, (waiters, IN(ARRAY(WAITER(t_futex2_flags), CONST(2)))),
	(flags, t_hex), (nr_wake, t_int), (nr_requeue, t_int));

SYSCALL(set_tid_address, 0, r_int, (tidptr, t_hex_long));
SYSCALL(set_robust_list, 0, r_int, (head, t_addr), (len, t_ulong));
SYSCALL(get_robust_list, 0, r_int, (pid, t_tid), (head_ptr, OUT(t_addr)), (len_ptr, OUT(t_ulong)));
SYSCALL(rseq, 0, r_int, (rseq, t_hex_long), (rseq_len, t_hex_long), (flags, t_hex_long),
	(sig, t_hex_long));
SYSCALL(rseq_slice_yield, 0, r_int);

static const struct names barriers = NAMES(
	"MEMBARRIER_CMD_???", N(MEMBARRIER_CMD_QUERY), N(MEMBARRIER_CMD_GLOBAL),
	N(MEMBARRIER_CMD_GLOBAL_EXPEDITED), N(MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED),
	N(MEMBARRIER_CMD_PRIVATE_EXPEDITED), N(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED),
	N(MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE),
	N(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE),
	N(MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ), N(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_RSEQ),
	V(MEMBARRIER_CMD_GET_REGISTRATIONS, 0x200));

static void note_barriers(struct decoder *d)
{
	if (d->regs->ret)
		note_flags(d);
}

static const struct result r_barriers = { &t_hex_long, note_barriers, .names = &barriers };
static const struct type t_barrier_flags =
	FLAGS(NAMES("MEMBARRIER_CMD_FLAG_???", N(MEMBARRIER_CMD_FLAG_CPU)));

SYSCALL(membarrier, 0, r_int, (cmd, ENUM(barriers)),
	(flags,
	 SWITCH(ARG32(0), t_barrier_flags, (MEMBARRIER_CMD_QUERY, t_barrier_flags, &r_barriers))),
	(cpu_id, TYPE(CASES(ARG32(1), t_int, (0, t_none)), .mask = MEMBARRIER_CMD_FLAG_CPU)));
