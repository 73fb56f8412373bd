/* The machine as a whole: its names, log, swap, modules and power. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/kexec.h>
#include <linux/module.h>
#include <linux/personality.h>
#include <linux/random.h>
#include <linux/reboot.h>
#include <linux/utsname.h>

#define DETAIL(member) (member, t_chars, .when = IF_VERBOSE)
#define UTSNAME \
	(sysname, t_chars), (nodename, t_chars), DETAIL(release), DETAIL(version), DETAIL(machine)

SYSCALL(uname, 0, r_int, (buf, OUT(STRUCT(struct uapi_new_utsname, UTSNAME, DETAIL(domainname)))));
SYSCALL(olduname, 0, r_int, (buf, OUT(STRUCT(struct uapi_old_utsname, UTSNAME))));
SYSCALL(oldolduname, 0, r_int, (buf, OUT(STRUCT(struct uapi_oldold_utsname, UTSNAME))));

static void show_new_name(struct decoder *d, uint64_t addr)
{
	uint32_t size = d->regs->args[1];

	if (size > __NEW_UTS_LEN)
		put_unread(d, addr, 0);
	else
		put_buffer_at(d, addr, size, 0);
}

static const struct type t_new_name = IN(BYTES(ARG32(1)), .show = show_new_name);

SYSCALL(sethostname, 0, r_int, (name, t_new_name), (len, t_uint));
SYSCALL(setdomainname, 0, r_int, (name, t_new_name), (len, t_uint));

SYSCALL(sysinfo, 0, r_int,
	(info,
	 OUT(ABI_STRUCT(sysinfo, (uptime, t_ulong),
			(loads, ARRAY(t_ulong, CONST(3), .flags = TYPE_WHOLE)), (totalram, t_ulong),
			(freeram, t_ulong), (sharedram, t_ulong), (bufferram, t_ulong),
			(totalswap, t_ulong), (freeswap, t_ulong), (procs, t_u16),
			(totalhigh, t_ulong), (freehigh, t_ulong), (mem_unit, t_uint)))));

static const struct names random_flags =
	NAMES("GRND_???", N(GRND_NONBLOCK), N(GRND_RANDOM), N(GRND_INSECURE));

SYSCALL(getrandom, 0, r_int, (buf, OUT(BYTES(RET(), .flags = TYPE_HEX))), (buflen, t_ulong),
	(flags, FLAGS(random_flags)));

static const struct names personalities = NAMES(
	"PER_???", N(PER_LINUX), N(PER_LINUX_32BIT), N(PER_LINUX_FDPIC), N(PER_SVR4), N(PER_SVR3),
	N(PER_SCOSVR3), N(PER_OSR5), N(PER_WYSEV386), N(PER_ISCR4), N(PER_BSD), N(PER_SUNOS),
	N(PER_XENIX), N(PER_LINUX32), N(PER_LINUX32_3GB), N(PER_IRIX32), N(PER_IRIXN32),
	N(PER_IRIX64), N(PER_RISCOS), N(PER_SOLARIS), N(PER_UW7), N(PER_OSF4), V(PER_HPUX, 0x10));
static const struct names personality_flags =
	NAMES(NULL, N(UNAME26), N(ADDR_NO_RANDOMIZE), N(FDPIC_FUNCPTRS), N(MMAP_PAGE_ZERO),
	      N(ADDR_COMPAT_LAYOUT), N(READ_IMPLIES_EXEC), N(ADDR_LIMIT_32BIT), N(SHORT_INODE),
	      N(WHOLE_SECONDS), N(STICKY_TIMEOUTS), N(ADDR_LIMIT_3GB));

static void show_personality(struct decoder *d, uint64_t persona)
{
	if (persona == UINT32_MAX)
		put_hex(d, persona);
	else
		put_enum_and_flags(d, &personalities, PER_MASK, &personality_flags, persona);
}

static void note_personality(struct decoder *d)
{
	put_open(d, GROUP_NOTE);
	put_enum_and_flags(member(d, "persona"), &personalities, PER_MASK, &personality_flags,
			   (uint32_t)d->regs->ret);
	put_close(d);
}

static const struct result r_personality = { &t_hex_long, note_personality };

SYSCALL(personality, 0, r_personality, (persona, CUSTOM(32, show_personality)));

enum log_action {
	SYSLOG_ACTION_CLOSE,
	SYSLOG_ACTION_OPEN,
	SYSLOG_ACTION_READ,
	SYSLOG_ACTION_READ_ALL,
	SYSLOG_ACTION_READ_CLEAR,
	SYSLOG_ACTION_CLEAR,
	SYSLOG_ACTION_CONSOLE_OFF,
	SYSLOG_ACTION_CONSOLE_ON,
	SYSLOG_ACTION_CONSOLE_LEVEL,
	SYSLOG_ACTION_SIZE_UNREAD,
	SYSLOG_ACTION_SIZE_BUFFER,
};

static const struct names log_actions = DECIMAL_NAMES(
	"SYSLOG_ACTION_???", N(SYSLOG_ACTION_CLOSE), N(SYSLOG_ACTION_OPEN), N(SYSLOG_ACTION_READ),
	N(SYSLOG_ACTION_READ_ALL), N(SYSLOG_ACTION_READ_CLEAR), N(SYSLOG_ACTION_CLEAR),
	N(SYSLOG_ACTION_CONSOLE_OFF), N(SYSLOG_ACTION_CONSOLE_ON), N(SYSLOG_ACTION_CONSOLE_LEVEL),
	N(SYSLOG_ACTION_SIZE_UNREAD), N(SYSLOG_ACTION_SIZE_BUFFER));
static const struct names log_levels = DECIMAL_NAMES(
	"LOGLEVEL_???", V(LOGLEVEL_EMERG, 0), V(LOGLEVEL_ALERT, 1), V(LOGLEVEL_CRIT, 2),
	V(LOGLEVEL_ERR, 3), V(LOGLEVEL_WARNING, 4), V(LOGLEVEL_NOTICE, 5), V(LOGLEVEL_INFO, 6),
	V(LOGLEVEL_DEBUG, 7), { "LOGLEVEL_DEBUG+1", 8 });

/* Whatever -X says, these are numbers with a comment. */
static void show_log_code(struct decoder *d, uint64_t code)
{
	put_int(d, (int)code);
	put_comment(d, names_find(d->type->names, (int)code) ?: d->type->names->unknown);
}

static const struct type t_log_text = PARAMS((bufp, OUT(BYTES(RET()))), (len, t_int));

SYSCALL(syslog, 0, r_int, (type, ENUM(log_actions, .show = show_log_code)),
	(buffer, SWITCH(ARG32(0), PARAMS((bufp, t_addr), (len, t_int)),
			(SYSLOG_ACTION_CLOSE, t_none), (SYSLOG_ACTION_OPEN, t_none),
			(SYSLOG_ACTION_READ, t_log_text), (SYSLOG_ACTION_READ_ALL, t_log_text),
			(SYSLOG_ACTION_READ_CLEAR, t_log_text), (SYSLOG_ACTION_CLEAR, t_none),
			(SYSLOG_ACTION_CONSOLE_OFF, t_none), (SYSLOG_ACTION_CONSOLE_ON, t_none),
			(SYSLOG_ACTION_CONSOLE_LEVEL,
			 PARAMS((bufp, t_addr), (len, ENUM(log_levels, .show = show_log_code)))),
			(SYSLOG_ACTION_SIZE_UNREAD, t_none), (SYSLOG_ACTION_SIZE_BUFFER, t_none))));

#define SWAP_PRIORITY 0x7fff

static const struct names swap_flags =
	NAMES("SWAP_FLAG_???", V(SWAP_FLAG_PREFER, 0x8000), V(SWAP_FLAG_DISCARD, 0x10000),
	      V(SWAP_FLAG_DISCARD_ONCE, 0x20000), V(SWAP_FLAG_DISCARD_PAGES, 0x40000));

static void show_swap_flags(struct decoder *d, uint64_t flags)
{
	put_open(d, GROUP_FLAGS);
	if (flags & ~SWAP_PRIORITY)
		put_flags(d, &swap_flags, flags & ~SWAP_PRIORITY);
	put_uint(d, flags & SWAP_PRIORITY);
	put_close(d);
}

SYSCALL(swapon, CLASS_FILE, r_int, (path, t_path), (swapflags, CUSTOM(32, show_swap_flags)));
SYSCALL(swapoff, CLASS_FILE, r_int, (path, t_path));
SYSCALL(acct, CLASS_FILE, r_int, (path, t_path));
SYSCALL(vhangup, 0, r_int);

static const struct names reboot_magic2 =
	NAMES("LINUX_REBOOT_MAGIC_???", N(LINUX_REBOOT_MAGIC2), N(LINUX_REBOOT_MAGIC2A),
	      N(LINUX_REBOOT_MAGIC2B), N(LINUX_REBOOT_MAGIC2C));
static const struct names reboot_commands = NAMES(
	"LINUX_REBOOT_CMD_???", N(LINUX_REBOOT_CMD_RESTART), N(LINUX_REBOOT_CMD_HALT),
	N(LINUX_REBOOT_CMD_CAD_ON), N(LINUX_REBOOT_CMD_CAD_OFF), N(LINUX_REBOOT_CMD_POWER_OFF),
	N(LINUX_REBOOT_CMD_RESTART2), N(LINUX_REBOOT_CMD_SW_SUSPEND), N(LINUX_REBOOT_CMD_KEXEC));

SYSCALL(reboot, 0, r_int, (magic, ENUM(NAMES("LINUX_REBOOT_MAGIC_???", N(LINUX_REBOOT_MAGIC1)))),
	(magic2, ENUM(reboot_magic2)), (cmd, ENUM(reboot_commands)),
	(arg, SWITCH(ARG32(2), t_none, (LINUX_REBOOT_CMD_RESTART2, t_string))));

static const struct names kexec_arches =
	NAMES("KEXEC_ARCH_???", N(KEXEC_ARCH_DEFAULT), N(KEXEC_ARCH_386), N(KEXEC_ARCH_68K),
	      N(KEXEC_ARCH_PARISC), N(KEXEC_ARCH_X86_64), N(KEXEC_ARCH_PPC), N(KEXEC_ARCH_PPC64),
	      N(KEXEC_ARCH_IA_64), N(KEXEC_ARCH_ARM), N(KEXEC_ARCH_S390), N(KEXEC_ARCH_SH),
	      N(KEXEC_ARCH_MIPS_LE), N(KEXEC_ARCH_MIPS), N(KEXEC_ARCH_AARCH64), N(KEXEC_ARCH_RISCV),
	      N(KEXEC_ARCH_LOONGARCH));
static const struct names kexec_flags =
	NAMES("KEXEC_???", N(KEXEC_ON_CRASH), N(KEXEC_PRESERVE_CONTEXT),
	      V(KEXEC_UPDATE_ELFCOREHDR, 4), V(KEXEC_CRASH_HOTPLUG_SUPPORT, 8));
static const struct names kexec_file_flags = NAMES(
	"KEXEC_FILE_???", N(KEXEC_FILE_UNLOAD), N(KEXEC_FILE_ON_CRASH), N(KEXEC_FILE_NO_INITRAMFS),
	V(KEXEC_FILE_DEBUG, 8), V(KEXEC_FILE_NO_CMA, 0x10), V(KEXEC_FILE_FORCE_DTB, 0x20));
static const struct type t_segment =
	ABI_STRUCT(kexec_segment, (buf, t_addr), (bufsz, t_ulong), (mem, t_addr), (memsz, t_ulong));

static void show_kexec_flags(struct decoder *d, uint64_t flags)
{
	put_enum_and_flags(d, &kexec_arches, KEXEC_ARCH_MASK, &kexec_flags, flags);
}

static void show_segments(struct decoder *d, uint64_t addr)
{
	if (d->regs->args[1] > KEXEC_SEGMENT_MAX)
		put_unread(d, addr, 0);
	else
		put_array_at(d, &t_segment, addr, d->regs->args[1]);
}

SYSCALL(kexec_load, 0, r_int, (entry, t_addr), (nr_segments, t_ulong),
	(segments, IN(ARRAY(t_segment, ARG(1)), .show = show_segments)),
	(flags, CUSTOM_LONG(show_kexec_flags)));
SYSCALL(kexec_file_load, CLASS_DESC, r_int, (kernel_fd, t_fd), (initrd_fd, t_fd),
	(cmdline_len, t_ulong), (cmdline, IN(BYTES(ARG(2)))),
	(flags, FLAGS_LONG(kexec_file_flags)));

static const struct names module_flags =
	NAMES("MODULE_INIT_???", N(MODULE_INIT_IGNORE_MODVERSIONS), N(MODULE_INIT_IGNORE_VERMAGIC),
	      N(MODULE_INIT_COMPRESSED_FILE));
static const struct names unload_flags = NAMES("O_???", V(O_NONBLOCK, 04000), V(O_TRUNC, 01000));

SYSCALL(init_module, 0, r_int, (module_image, t_addr), (len, t_ulong), (param_values, t_string));
SYSCALL(finit_module, CLASS_DESC, r_int, (fd, t_fd), (param_values, t_string),
	(flags, FLAGS(module_flags)));
SYSCALL(delete_module, 0, r_int, (name, t_string), (flags, FLAGS(unload_flags)));

/* Calls that today's kernels no longer have, or never had. */

#define RAW(n) (arg##n, t_hex_long)

SYSCALL(create_module, 0, r_int, RAW(1), RAW(2));
SYSCALL(query_module, 0, r_int, (name, t_hex_long), (which, t_hex_long), (buf, t_hex_long),
	(bufsize, t_hex_long), (ret, t_hex_long));
SYSCALL(uselib, CLASS_FILE, r_int, (library, t_path));
SYSCALL(lookup_dcookie, 0, r_int, (cookie, t_u64), (buffer, OUT(BYTES(RET()))), (len, t_ulong));
SYSCALL(bdflush, 0, r_int, (func, t_hex_long), (data, t_hex_long));
SYSCALL(_sysctl, 0, r_int,
	(args, IN(ABI_STRUCT(sysctl_args, (name, t_addr), (nlen, t_int), (oldval, t_addr),
			     (oldlenp, t_addr), (newval, t_addr), (newlen, t_ulong)))));

SYSCALL(sysfs, 0, r_int, RAW(1), RAW(2), RAW(3));
SYSCALL(getpmsg, CLASS_NETWORK, r_int, RAW(1), RAW(2), RAW(3), RAW(4), RAW(5));
SYSCALL(raw0, 0, r_int);
SYSCALL(raw1, 0, r_int, RAW(1));
SYSCALL(raw2, 0, r_int, RAW(1), RAW(2));
SYSCALL(raw3, 0, r_int, RAW(1), RAW(2), RAW(3));
SYSCALL(raw4, 0, r_int, RAW(1), RAW(2), RAW(3), RAW(4));
SYSCALL(raw5, 0, r_int, RAW(1), RAW(2), RAW(3), RAW(4), RAW(5));
SYSCALL(break, CLASS_MEMORY, r_int);
