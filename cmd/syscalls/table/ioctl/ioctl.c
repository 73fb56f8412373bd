/* ioctl: the names of requests, and which table has their arguments. */
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include "cmd/syscalls/table/ioctl/input_names.h"

#include <linux/input.h>

enum {
	IOCTL_64 = 1 << ABI_NATIVE,
	IOCTL_32 = 1 << ABI_COMPAT,
	IOCTL_ANY = IOCTL_64 | IOCTL_32,
};

/* The names are inline, so that thousands of pointers need not be relocated at start-up. */
static const struct request {
	uint32_t number;
	uint8_t abis;
	char name[51];
} requests[] = {
#include ARCH_SYSCALLS(ioctl_names.inc)
};

#define READ_WRITE (_IOC_READ | _IOC_WRITE)

/* Macros that take the size of the argument. */
static const struct sized {
	uint8_t direction, type, number;
	const char *name;
} sized[] = {
	{ _IOC_READ, 'E', 0x06, "EVIOCGNAME" },	      { _IOC_READ, 'E', 0x07, "EVIOCGPHYS" },
	{ _IOC_READ, 'E', 0x08, "EVIOCGUNIQ" },	      { _IOC_READ, 'E', 0x09, "EVIOCGPROP" },
	{ _IOC_READ, 'E', 0x0a, "EVIOCGMTSLOTS" },    { _IOC_READ, 'E', 0x18, "EVIOCGKEY" },
	{ _IOC_READ, 'E', 0x19, "EVIOCGLED" },	      { _IOC_READ, 'E', 0x1a, "EVIOCGSND" },
	{ _IOC_READ, 'E', 0x1b, "EVIOCGSW" },	      { _IOC_READ, 'H', 0x04, "HIDIOCGRAWNAME" },
	{ _IOC_READ, 'H', 0x05, "HIDIOCGRAWPHYS" },   { _IOC_READ, 'H', 0x06, "HIDIOCSFEATURE" },
	{ _IOC_READ, 'H', 0x08, "HIDIOCGRAWUNIQ" },   { _IOC_READ, 'H', 0x12, "HIDIOCGPHYS" },
	{ READ_WRITE, 'H', 0x06, "HIDIOCSFEATURE" },  { READ_WRITE, 'H', 0x07, "HIDIOCGFEATURE" },
	{ _IOC_READ, 'U', 0x2c, "UI_GET_SYSNAME" },   { _IOC_READ, 'j', 0x13, "JSIOCGNAME" },
	{ _IOC_WRITE, 'k', 0x00, "SPI_IOC_MESSAGE" },
};

/* A request that is made by a macro with parameters. */
static bool put_parametrized(struct decoder *d, uint32_t request, bool in_comment)
{
	unsigned int direction = _IOC_DIR(request), type = _IOC_TYPE(request),
		     number = _IOC_NR(request);

	for (size_t i = 0; i < ARRAY_SIZE(sized); i++) {
		if (sized[i].direction == direction && sized[i].type == type &&
		    sized[i].number == number) {
			put_rawf(d, "%s(%u)", sized[i].name, _IOC_SIZE(request));
			return true;
		}
	}
	if (type == 'M' && (direction == _IOC_READ || direction == _IOC_WRITE)) {
		put_rawf(d, "MIXER_%s(%u)", direction == _IOC_READ ? "READ" : "WRITE", number);
	} else if (type == 'E' && direction == _IOC_READ && number >> 5 == 1) {
		put_raw(d, "EVIOCGBIT(");
		if (number & EV_MAX)
			put_enum(d,
				 in_comment ? &(struct names){ input_events.list } : &input_events,
				 number & EV_MAX);
		else
			put_uint(d, 0);
		put_rawf(d, ", %u)", _IOC_SIZE(request));
	} else if (type == 'E' && ((direction == _IOC_READ && number >> 6 == 1) ||
				   (direction == _IOC_WRITE && number >> 6 == 3))) {
		put_raw(d, direction == _IOC_READ ? "EVIOCGABS(" : "EVIOCSABS(");
		put_enum(d, in_comment ? &(struct names){ input_axes.list } : &input_axes,
			 number & ABS_MAX);
		put_raw(d, ")");
	} else {
		return false;
	}
	return true;
}

static void show_request(struct decoder *d, uint64_t request)
{
	static const char *const directions[] = { "_IOC_NONE", "_IOC_WRITE", "_IOC_READ",
						  "_IOC_READ|_IOC_WRITE" };
	const struct request *end = requests + ARRAY_SIZE(requests);
	size_t first = partition_point(i, ARRAY_SIZE(requests), requests[i].number < request);
	bool in_comment = decode_style(d) == CONST_VERBOSE, named;

	if (!put_symbolic(d, GROUP_TEXT, request, FORMAT_HEX))
		return;
	named = put_parametrized(d, request, in_comment);
	/* Drivers have reused numbers, and nothing in the call says which one is meant. */
	for (const struct request *at = requests + first; at < end && at->number == request; at++) {
		if (!(at->abis & 1 << d->regs->abi))
			continue;
		put_raw(d, named ? " or " : "");
		put_raw(d, at->name);
		named = true;
	}
	if (!named)
		put_rawf(d, "_IOC(%s, %#x, %#x, %#x)", directions[_IOC_DIR(request)],
			 (unsigned int)_IOC_TYPE(request), (unsigned int)_IOC_NR(request),
			 (unsigned int)_IOC_SIZE(request));
	put_close(d);
}

const struct type t_ioctl_unknown = LONG(FORMAT_HEX, .direction = DIR_OUT);
const struct type t_get_int = OUT(t_int), t_set_int = IN(t_int);
const struct type t_get_uint = OUT(t_uint);
const struct type t_get_u64 = OUT(t_u64), t_set_u64 = IN(t_u64);

/* clang-format off */
static const struct type t_argument = TYPE(CASES(ARG32(1), t_ioctl_other,
	('T' << 8, t_ioctl_terminal),
	(0x89 << 8, t_ioctl_socket),
	('f' << 8, t_ioctl_file),
	('X' << 8, t_ioctl_file),
	(0x94 << 8, t_ioctl_file),
	(0x12 << 8, t_ioctl_block),
	('L' << 8, t_ioctl_loop),
	(0x22 << 8, t_ioctl_scsi),
	(0x03 << 8, t_ioctl_disk),
	('K' << 8, t_ioctl_console),
	(0xfd << 8, t_ioctl_dm),
	(0xae << 8, t_ioctl_kvm),
	('E' << 8, t_ioctl_input),
	(0xb4 << 8, t_ioctl_gpio),
	('M' << 8, t_ioctl_flash),
	('o' << 8, t_ioctl_flash),
	('O' << 8, t_ioctl_flash),
	('=' << 8, t_ioctl_ptp),
	('i' << 8, t_ioctl_infrared),
	(0xab << 8, t_ioctl_nbd),
	('V' << 8, t_ioctl_video),
	('$' << 8, t_ioctl_perf),
	('!' << 8, t_ioctl_seccomp)), .mask = 0xff00, .flags = TYPE_LATE_COMMA);
/* clang-format on */

SYSCALL(ioctl, CLASS_DESC, r_int, (fd, t_fd), (request, CUSTOM(32, show_request)),
	(arg, t_argument));
