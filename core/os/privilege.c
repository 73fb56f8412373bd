#include "core/os/privilege.h"

#include "core/base/alloc.h"
#include "core/base/log.h"
#include "core/base/strbuf.h"

#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define CAPABILITY(name) (1ULL << CAP_##name)
/* Older kernels want CAP_SYS_ADMIN for uprobes, and Debian's for perf events. */
#define FOR_TRACING                                                                          \
	(CAPABILITY(BPF) | CAPABILITY(PERFMON) | CAPABILITY(SYSLOG) | CAPABILITY(IPC_LOCK) | \
	 CAPABILITY(SYS_NICE) | CAPABILITY(SYS_ADMIN))

struct capabilities {
	struct __user_cap_header_struct header;
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
};

static struct capabilities own_capabilities(void)
{
	struct capabilities own = { .header.version = _LINUX_CAPABILITY_VERSION_3 };

	syscall(SYS_capget, &own.header, own.sets);
	return own;
}

bool privilege_has(unsigned int capability)
{
	return own_capabilities().sets[CAP_TO_INDEX(capability)].effective &
	       CAP_TO_MASK(capability);
}

static bool may_have_lent(void)
{
	return getauxval(AT_SECURE) && geteuid() && geteuid() == getuid();
}

static void keep_lent(uint64_t kept)
{
	struct capabilities own = own_capabilities();

	for (unsigned int i = 0; i < 64; i++) {
		if (kept >> i & 1 || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_IS_SET, i, 0, 0) == 1)
			continue;
		own.sets[CAP_TO_INDEX(i)].permitted &= ~(1U << i % 32);
		own.sets[CAP_TO_INDEX(i)].effective &= ~(1U << i % 32);
	}
	if (syscall(SYS_capset, &own.header, own.sets)) {
		log_errno("cannot give up the capabilities of ktrace's file");
		_exit(1);
	}
}

void privilege_init(void)
{
	if (!may_have_lent())
		return;
	keep_lent(FOR_TRACING);
	/*
	 * Or our files under /proc would be root's, and our children could not be traced. The
	 * kernel still lets no process with fewer capabilities attach to this one.
	 */
	if (getegid() == getgid())
		prctl(PR_SET_DUMPABLE, 1);
}

void privilege_drop(void)
{
	if (may_have_lent())
		keep_lent(0);
}

void privilege_leave(void)
{
	_cleanup_(strbuf_deinit) struct strbuf given = {};

	privilege_drop();
	if (!may_have_lent() || strbuf_read_file(&given, "/proc/self/environ", SIZE_MAX / 2))
		return;
	strbuf_str(&given);
	clearenv();
	for (size_t at = 0; at < given.len; at += strlen(given.data + at) + 1)
		putenv(xstrdup(given.data + at));
}
