/* prctl, whose every option has arguments of its own. */
#include "bpf/lib/kernel_limits.h"
#include "cmd/syscalls/table/calls/calls.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <linux/securebits.h>

enum {
	SET_MDWE = 65,
	GET_MDWE,
};

static const struct names options = NAMES(
	"PR_???", N(PR_SET_PDEATHSIG), N(PR_GET_PDEATHSIG), N(PR_GET_DUMPABLE), N(PR_SET_DUMPABLE),
	N(PR_GET_UNALIGN), N(PR_SET_UNALIGN), N(PR_GET_KEEPCAPS), N(PR_SET_KEEPCAPS),
	N(PR_GET_FPEMU), N(PR_SET_FPEMU), N(PR_GET_FPEXC), N(PR_SET_FPEXC), N(PR_GET_TIMING),
	N(PR_SET_TIMING), N(PR_SET_NAME), N(PR_GET_NAME), N(PR_GET_ENDIAN), N(PR_SET_ENDIAN),
	N(PR_GET_SECCOMP), N(PR_SET_SECCOMP), N(PR_CAPBSET_READ), N(PR_CAPBSET_DROP), N(PR_GET_TSC),
	N(PR_SET_TSC), N(PR_GET_SECUREBITS), N(PR_SET_SECUREBITS), N(PR_SET_TIMERSLACK),
	N(PR_GET_TIMERSLACK), N(PR_TASK_PERF_EVENTS_DISABLE), N(PR_TASK_PERF_EVENTS_ENABLE),
	N(PR_MCE_KILL), N(PR_MCE_KILL_GET), N(PR_SET_MM), N(PR_SET_PTRACER),
	N(PR_SET_CHILD_SUBREAPER), N(PR_GET_CHILD_SUBREAPER), N(PR_SET_NO_NEW_PRIVS),
	N(PR_GET_NO_NEW_PRIVS), N(PR_GET_TID_ADDRESS), N(PR_SET_THP_DISABLE), N(PR_GET_THP_DISABLE),
	N(PR_MPX_ENABLE_MANAGEMENT), N(PR_MPX_DISABLE_MANAGEMENT), N(PR_SET_FP_MODE),
	N(PR_GET_FP_MODE), N(PR_CAP_AMBIENT), N(PR_SVE_SET_VL), N(PR_SVE_GET_VL),
	N(PR_GET_SPECULATION_CTRL), N(PR_SET_SPECULATION_CTRL), N(PR_PAC_RESET_KEYS),
	N(PR_SET_TAGGED_ADDR_CTRL), N(PR_GET_TAGGED_ADDR_CTRL), N(PR_SET_IO_FLUSHER),
	N(PR_GET_IO_FLUSHER), N(PR_SET_SYSCALL_USER_DISPATCH), N(PR_PAC_SET_ENABLED_KEYS),
	N(PR_PAC_GET_ENABLED_KEYS), N(PR_SCHED_CORE), N(PR_SME_SET_VL), N(PR_SME_GET_VL),
	N(PR_SET_VMA), V(PR_SET_MDWE, 65), V(PR_GET_MDWE, 66), V(PR_SET_MEMORY_MERGE, 67),
	V(PR_GET_MEMORY_MERGE, 68), V(PR_RISCV_V_SET_CONTROL, 69), V(PR_RISCV_V_GET_CONTROL, 70),
	V(PR_RISCV_SET_ICACHE_FLUSH_CTX, 71), V(PR_PPC_GET_DEXCR, 72), V(PR_PPC_SET_DEXCR, 73),
	V(PR_GET_SHADOW_STACK_STATUS, 74), V(PR_SET_SHADOW_STACK_STATUS, 75),
	V(PR_LOCK_SHADOW_STACK_STATUS, 76), V(PR_TIMER_CREATE_RESTORE_IDS, 77),
	V(PR_FUTEX_HASH, 78), V(PR_RSEQ_SLICE_EXTENSION, 79), V(PR_GET_CFI, 80), V(PR_SET_CFI, 81),
	V(PR_GET_AUXV, 0x41555856));

static const struct names dumpable =
	NAMES("SUID_DUMP_???", V(SUID_DUMP_DISABLE, 0), V(SUID_DUMP_USER, 1), V(SUID_DUMP_ROOT, 2));
static const struct names unaligned =
	NAMES("PR_UNALIGN_???", N(PR_UNALIGN_NOPRINT), N(PR_UNALIGN_SIGBUS));
static const struct names tsc_modes = NAMES("PR_TSC_???", N(PR_TSC_ENABLE), N(PR_TSC_SIGSEGV));
static const struct names secure_bits = NAMES(
	"SECBIT_???", N(SECBIT_NOROOT), N(SECBIT_NOROOT_LOCKED), N(SECBIT_NO_SETUID_FIXUP),
	N(SECBIT_NO_SETUID_FIXUP_LOCKED), N(SECBIT_KEEP_CAPS), N(SECBIT_KEEP_CAPS_LOCKED),
	N(SECBIT_NO_CAP_AMBIENT_RAISE), N(SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED),
	V(SECBIT_EXEC_RESTRICT_FILE, 0x100), V(SECBIT_EXEC_RESTRICT_FILE_LOCKED, 0x200),
	V(SECBIT_EXEC_DENY_INTERACTIVE, 0x400), V(SECBIT_EXEC_DENY_INTERACTIVE_LOCKED, 0x800));
static const struct names seccomp_modes = NAMES("SECCOMP_MODE_???", N(SECCOMP_MODE_DISABLED),
						N(SECCOMP_MODE_STRICT), N(SECCOMP_MODE_FILTER));
static const struct names kill_operations =
	NAMES("PR_MCE_KILL_???", N(PR_MCE_KILL_CLEAR), N(PR_MCE_KILL_SET));
static const struct names kill_policies =
	NAMES("PR_MCE_KILL_???", N(PR_MCE_KILL_LATE), N(PR_MCE_KILL_EARLY), N(PR_MCE_KILL_DEFAULT));
static const struct names mm_fields = NAMES(
	"PR_SET_MM_???", N(PR_SET_MM_START_CODE), N(PR_SET_MM_END_CODE), N(PR_SET_MM_START_DATA),
	N(PR_SET_MM_END_DATA), N(PR_SET_MM_START_STACK), N(PR_SET_MM_START_BRK), N(PR_SET_MM_BRK),
	N(PR_SET_MM_ARG_START), N(PR_SET_MM_ARG_END), N(PR_SET_MM_ENV_START), N(PR_SET_MM_ENV_END),
	N(PR_SET_MM_AUXV), N(PR_SET_MM_EXE_FILE), N(PR_SET_MM_MAP), N(PR_SET_MM_MAP_SIZE));
static const struct names ambient_operations =
	NAMES("PR_CAP_AMBIENT_???", N(PR_CAP_AMBIENT_IS_SET), N(PR_CAP_AMBIENT_RAISE),
	      N(PR_CAP_AMBIENT_LOWER), N(PR_CAP_AMBIENT_CLEAR_ALL));
static const struct names speculations = NAMES("PR_SPEC_???", N(PR_SPEC_STORE_BYPASS),
					       N(PR_SPEC_INDIRECT_BRANCH), N(PR_SPEC_L1D_FLUSH));
static const struct names speculation_states =
	NAMES("PR_SPEC_???", N(PR_SPEC_NOT_AFFECTED), N(PR_SPEC_PRCTL), N(PR_SPEC_ENABLE),
	      N(PR_SPEC_DISABLE), N(PR_SPEC_FORCE_DISABLE), N(PR_SPEC_DISABLE_NOEXEC));
static const struct names speculation_settings =
	NAMES("PR_SPEC_???", N(PR_SPEC_ENABLE), N(PR_SPEC_DISABLE), N(PR_SPEC_FORCE_DISABLE),
	      N(PR_SPEC_DISABLE_NOEXEC));
static const struct names dispatch_modes =
	NAMES("PR_SYS_DISPATCH_???", N(PR_SYS_DISPATCH_OFF), N(PR_SYS_DISPATCH_ON),
	      V(PR_SYS_DISPATCH_INCLUSIVE_ON, 2));
static const struct names core_operations =
	NAMES("PR_SCHED_CORE_???", N(PR_SCHED_CORE_GET), N(PR_SCHED_CORE_CREATE),
	      N(PR_SCHED_CORE_SHARE_TO), N(PR_SCHED_CORE_SHARE_FROM));
static const struct names core_scopes = NAMES("PIDTYPE_???", V(PIDTYPE_PID, 0), V(PIDTYPE_TGID, 1),
					      V(PIDTYPE_PGID, 2), V(PIDTYPE_SID, 3));
static const struct names fp_modes = NAMES("PR_FP_MODE_???", N(PR_FP_MODE_FR), N(PR_FP_MODE_FRE));
static const struct names write_or_exec =
	NAMES("PR_MDWE_???", V(PR_MDWE_REFUSE_EXEC_GAIN, 1), V(PR_MDWE_NO_INHERIT, 2));

static const struct result r_dumpable = { &t_ulong, note_name, "value", &dumpable };
static const struct result r_kill_policy = { &t_ulong, note_name, "value", &kill_policies };
static const struct result r_secure_bits = { &t_hex_long, note_names, .names = &secure_bits };
static const struct result r_speculation = { &t_hex_long, note_names,
					     .names = &speculation_states };
static const struct result r_fp_mode = { &t_hex_long, note_names, .names = &fp_modes };
static const struct result r_write_or_exec = { &t_hex_long, note_names, .names = &write_or_exec };

/* The registers that an option does not use are shown where the kernel insists on zeros. */
#define FROM_5 (arg5, t_hex_long)
#define FROM_4 (arg4, t_hex_long), FROM_5
#define FROM_3 (arg3, t_hex_long), FROM_4

static const struct type t_unused = PARAMS((arg2, t_hex_long), FROM_3);
static const struct type t_switch = PARAMS((arg2, t_ulong), FROM_3);

static const struct type t_seccomp =
	SWITCH(ARG(1), PARAMS((mode, ENUM_LONG(seccomp_modes)), FROM_3),
	       (SECCOMP_MODE_STRICT, PARAMS((mode, ENUM_LONG(seccomp_modes)))),
	       (SECCOMP_MODE_FILTER,
		PARAMS((mode, ENUM_LONG(seccomp_modes)), (filter, IN(t_seccomp_fprog)))));
static const struct type t_ambient = PARAMS(
	(op, ENUM_LONG(ambient_operations)),
	(arg3, SWITCH(ARG(1), t_hex_long, (PR_CAP_AMBIENT_IS_SET, t_capability),
		      (PR_CAP_AMBIENT_RAISE, t_capability), (PR_CAP_AMBIENT_LOWER, t_capability))),
	FROM_4);
static const struct type t_kill = PARAMS(
	(op, ENUM_LONG(kill_operations)),
	(arg3, SWITCH(ARG(1), t_hex_long, (PR_MCE_KILL_SET, ENUM_LONG(kill_policies)))), FROM_4);
static const struct type t_vma_kind = ENUM_LONG(NAMES("PR_SET_VMA_???", N(PR_SET_VMA_ANON_NAME)));
static const struct type t_vma =
	SWITCH(ARG(1), PARAMS((attr, t_vma_kind), FROM_3),
	       (PR_SET_VMA_ANON_NAME,
		PARAMS((attr, t_vma_kind), (addr, t_addr), (size, t_ulong), (name, t_string))));
static const struct type t_core =
	PARAMS((op, ENUM(core_operations)), (pid, t_pid),
	       (scope, ENUM(core_scopes, .flags = TYPE_UNOFFICIAL)),
	       (cookie, SWITCH(ARG32(1), t_addr, (PR_SCHED_CORE_GET, OUT(t_hex64)))));
static const struct type t_speculation = ENUM_LONG(speculations);
static const struct type t_get_speculation =
	SWITCH(ARG(1), t_speculation, (PR_SPEC_STORE_BYPASS, t_speculation, &r_speculation),
	       (PR_SPEC_INDIRECT_BRANCH, t_speculation, &r_speculation),
	       (PR_SPEC_L1D_FLUSH, t_speculation, &r_speculation));
static const struct type t_set_speculation =
	PARAMS((feature, ENUM_LONG(speculations)),
	       (control,
		SWITCH(ARG(1), t_hex_long, (PR_SPEC_STORE_BYPASS, ENUM_LONG(speculation_settings)),
		       (PR_SPEC_INDIRECT_BRANCH, ENUM_LONG(speculation_settings)),
		       (PR_SPEC_L1D_FLUSH, ENUM_LONG(speculation_settings)))));

/* The options that only arm64 has. Portable programs try them everywhere. */

static const struct names sve_flags = NAMES(NULL, N(PR_SVE_SET_VL_ONEXEC), N(PR_SVE_VL_INHERIT));
static const struct names sme_flags = NAMES(NULL, N(PR_SME_SET_VL_ONEXEC), N(PR_SME_VL_INHERIT));

#define ADDRESS_KEYS N(PR_PAC_APIAKEY), N(PR_PAC_APIBKEY), N(PR_PAC_APDAKEY), N(PR_PAC_APDBKEY)

static const struct names address_keys = NAMES("PR_PAC_???", ADDRESS_KEYS);
static const struct names all_keys = NAMES("PR_PAC_???", ADDRESS_KEYS, N(PR_PAC_APGAKEY));
static const struct names tag_checks = NAMES(NULL, N(PR_MTE_TCF_NONE), N(PR_MTE_TCF_SYNC),
					     N(PR_MTE_TCF_ASYNC), N(PR_MTE_TCF_MASK));

static void show_vector_length(struct decoder *d, uint64_t value)
{
	if (value <= PR_SVE_VL_LEN_MASK) {
		put_hex(d, value);
	} else if (put_symbolic(d, GROUP_FLAGS, value, FORMAT_HEX)) {
		put_flags(d, d->type->names, value & ~(uint64_t)PR_SVE_VL_LEN_MASK);
		put_hex(d, value & PR_SVE_VL_LEN_MASK);
		put_close(d);
	}
}

static void show_tagging(struct decoder *d, uint64_t value)
{
	uint64_t rest =
		value & ~(uint64_t)(PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_MASK | PR_MTE_TAG_MASK);

	if (!put_symbolic(d, GROUP_FLAGS, value, FORMAT_HEX))
		return;
	put_word(d, &"!PR_TAGGED_ADDR_ENABLE"[value & PR_TAGGED_ADDR_ENABLE]);
	put_enum(d, &tag_checks, value & PR_MTE_TCF_MASK);
	if (value & PR_MTE_TAG_MASK) {
		put_open(d, GROUP_TEXT);
		put_hex(d, (value & PR_MTE_TAG_MASK) >> PR_MTE_TAG_SHIFT);
		put_raw(d, "<<PR_MTE_TAG_SHIFT");
		put_close(d);
	}
	if (rest)
		put_flags(d, &NAMES(NULL, V(PR_MTE_STORE_ONLY, 0x80000)), rest);
	put_close(d);
}

static const struct type t_sve = CUSTOM_LONG(show_vector_length, .names = &sve_flags);
static const struct type t_sme = CUSTOM_LONG(show_vector_length, .names = &sme_flags);
static const struct type t_tagging = CUSTOM_LONG(show_tagging);

#define SHOWN_RESULT(name, least)                                        \
	static void note_##name(struct decoder *d)                       \
	{                                                                \
		if (d->constants == CONST_RAW || d->regs->ret < (least)) \
			return;                                          \
		put_open(d, GROUP_NOTE);                                 \
		d->constants = CONST_ABBREV;                             \
		put_value(member(d, "flags"), &t_##name, d->regs->ret);  \
		put_close(d);                                            \
	}                                                                \
	static const struct result r_##name = { &t_hex_long, note_##name }

SHOWN_RESULT(sve, PR_SVE_VL_LEN_MASK + 1);
SHOWN_RESULT(sme, PR_SME_VL_LEN_MASK + 1);
SHOWN_RESULT(tagging, 0);
static const struct result r_keys = { &t_hex_long, note_names, .names = &address_keys };

static const struct type t_vectors_and_keys =
	SWITCH(ARG32(0), t_unused, (PR_SVE_SET_VL, t_sve, &r_sve), (PR_SVE_GET_VL, t_none, &r_sve),
	       (PR_SME_SET_VL, t_sme, &r_sme), (PR_SME_GET_VL, t_none, &r_sme),
	       (PR_PAC_RESET_KEYS, PARAMS((arg2, FLAGS_LONG(all_keys)), FROM_3)),
	       (PR_PAC_SET_ENABLED_KEYS,
		PARAMS((arg2, FLAGS_LONG(address_keys)), (arg3, FLAGS_LONG(address_keys)), FROM_4)),
	       (PR_PAC_GET_ENABLED_KEYS, t_unused, &r_keys),
	       (PR_SET_TAGGED_ADDR_CTRL, PARAMS((arg2, t_tagging), FROM_3)),
	       (PR_GET_TAGGED_ADDR_CTRL, t_unused, &r_tagging));

static const struct type t_getters = SWITCH(
	ARG32(0), t_vectors_and_keys, (PR_GET_PDEATHSIG, OUT(t_signal)),
	(PR_GET_DUMPABLE, t_none, &r_dumpable), (PR_GET_UNALIGN, OUT(FLAGS(unaligned))),
	(PR_GET_KEEPCAPS, t_none), (PR_GET_FPEMU, OUT(t_uint)), (PR_GET_FPEXC, OUT(t_uint)),
	(PR_GET_TIMING, t_none), (PR_GET_NAME, OUT(STRING(LENGTH(CONST(COMM_SIZE))))),
	(PR_GET_ENDIAN, OUT(t_uint)), (PR_GET_SECCOMP, t_none), (PR_CAPBSET_READ, t_capability),
	(PR_GET_TSC, OUT(ENUM(tsc_modes))), (PR_GET_SECUREBITS, t_none, &r_secure_bits),
	(PR_GET_TIMERSLACK, t_none), (PR_MCE_KILL_GET, t_unused, &r_kill_policy),
	(PR_GET_CHILD_SUBREAPER, OUT(t_uint)), (PR_GET_TID_ADDRESS, OUT(t_addr)),
	(PR_GET_FP_MODE, t_none, &r_fp_mode), (PR_GET_SPECULATION_CTRL, t_get_speculation),
	(GET_MDWE, t_unused, &r_write_or_exec));

static const struct type t_arguments = SWITCH(
	ARG32(0), t_getters,
	(PR_SET_PDEATHSIG, TYPE(CASES(ARG(1), t_ulong, (0, t_signal)), .mask = ~0x7fULL)),
	(PR_SET_DUMPABLE, ENUM_LONG(dumpable)), (PR_SET_UNALIGN, FLAGS(unaligned)),
	(PR_SET_KEEPCAPS, t_ulong), (PR_SET_FPEMU, t_ulong), (PR_SET_FPEXC, t_ulong),
	(PR_SET_TIMING, t_ulong),
	(PR_SET_NAME, IN(STRING(LENGTH(CONST(COMM_SIZE - 1)), .flags = TYPE_TEXT))),
	(PR_SET_ENDIAN, t_ulong), (PR_SET_SECCOMP, t_seccomp), (PR_CAPBSET_DROP, t_capability),
	(PR_SET_TSC, ENUM(tsc_modes)), (PR_SET_SECUREBITS, FLAGS_LONG(secure_bits)),
	(PR_SET_TIMERSLACK, t_long), (PR_TASK_PERF_EVENTS_DISABLE, t_none),
	(PR_TASK_PERF_EVENTS_ENABLE, t_none), (PR_MCE_KILL, t_kill),
	(PR_SET_MM, PARAMS((field, ENUM(mm_fields)), FROM_3)),
	(PR_SET_PTRACER, OR_SPECIAL(t_pid, NAMES(NULL, N(PR_SET_PTRACER_ANY)), .flags = TYPE_PID)),
	(PR_SET_CHILD_SUBREAPER, t_ulong), (PR_SET_NO_NEW_PRIVS, t_switch),
	(PR_SET_THP_DISABLE, t_switch), (PR_SET_IO_FLUSHER, t_switch),
	(PR_SET_FP_MODE, FLAGS(fp_modes)), (PR_CAP_AMBIENT, t_ambient),
	(PR_SET_SPECULATION_CTRL, t_set_speculation),
	(PR_SET_SYSCALL_USER_DISPATCH,
	 PARAMS((mode, ENUM_LONG(dispatch_modes)), (offset, t_hex_long), (length, t_hex_long),
		(selector, t_addr))),
	(PR_SCHED_CORE, t_core), (PR_SET_VMA, t_vma),
	(SET_MDWE, PARAMS((mask, FLAGS_LONG(write_or_exec)), FROM_3)));

SYSCALL(prctl, CLASS_CREDS, r_int, (option, ENUM(options)), (arg2, t_arguments));
