/* The ioctls of terminals. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <asm/termios.h>
#include <linux/tty.h>

static const struct names input_flags =
	NAMES(NULL, N(IGNBRK), N(BRKINT), N(IGNPAR), N(PARMRK), N(INPCK), N(ISTRIP), N(INLCR),
	      N(IGNCR), N(ICRNL), N(IUCLC), N(IXON), N(IXANY), N(IXOFF), N(IMAXBEL), N(IUTF8));
static const struct names output_flags = NAMES(NULL, N(OPOST), N(OLCUC), N(ONLCR), N(OCRNL),
					       N(ONOCR), N(ONLRET), N(OFILL), N(OFDEL));
static const struct names control_flags = NAMES(NULL, N(CSTOPB), N(CREAD), N(PARENB), N(PARODD),
						N(HUPCL), N(CLOCAL), N(CMSPAR), N(CRTSCTS));
static const struct names local_flags = NAMES(
	NULL, N(ISIG), N(ICANON), N(XCASE), N(ECHO), N(ECHOE), N(ECHOK), N(ECHONL), N(NOFLSH),
	N(IEXTEN), N(ECHOCTL), N(ECHOPRT), N(ECHOKE), N(FLUSHO), N(PENDIN), N(TOSTOP), N(EXTPROC));
static const struct names speeds =
	NAMES("B???", N(B0), N(B50), N(B75), N(B110), N(B134), N(B150), N(B200), N(B300), N(B600),
	      N(B1200), N(B1800), N(B2400), N(B4800), N(B9600), N(B19200), N(B38400), N(BOTHER),
	      N(B57600), N(B115200), N(B230400), N(B460800), N(B500000), N(B576000), N(B921600),
	      N(B1000000), N(B1152000), N(B1500000), N(B2000000), N(B2500000), N(B3000000),
	      N(B3500000), N(B4000000));
static const struct names sizes = NAMES("CS?", N(CS5), N(CS6), N(CS7), N(CS8));
static const struct names disciplines =
	NAMES("N_???", N(N_TTY), N(N_SLIP), N(N_MOUSE), N(N_PPP), N(N_STRIP), N(N_AX25), N(N_X25),
	      N(N_6PACK), N(N_MASC), N(N_R3964), N(N_PROFIBUS_FDL), N(N_IRDA), N(N_SMSBLOCK),
	      N(N_HDLC), N(N_SYNC_PPP), N(N_HCI), N(N_GIGASET_M101), N(N_SLCAN), N(N_PPS),
	      N(N_V253), N(N_CAIF), N(N_GSM0710), N(N_TI_WL), N(N_TRACESINK), N(N_TRACEROUTER),
	      N(N_NCI), N(N_SPEAKUP), N(N_NULL), N(N_MCTP), N(N_DEVELOPMENT), N(N_CAN327));

static const struct delay {
	unsigned int mask;
	const struct names *names;
} delays[] = {
	{ NLDLY, &NAMES(NULL, N(NL0), N(NL1)) },
	{ CRDLY, &NAMES(NULL, N(CR0), N(CR1), N(CR2), N(CR3)) },
	{ TABDLY, &NAMES(NULL, N(TAB0), N(TAB1), N(TAB2), N(XTABS)) },
	{ BSDLY, &NAMES(NULL, N(BS0), N(BS1)) },
	{ VTDLY, &NAMES(NULL, N(VT0), N(VT1)) },
	{ FFDLY, &NAMES(NULL, N(FF0), N(FF1)) },
};

/* Where no flag is set strace prints nothing, not 0. */
static void put_modes(struct decoder *d, const struct names *names, uint64_t modes)
{
	if (modes || d->json)
		put_flags(d, names, modes);
	else
		put_word(d, "");
}

static void show_modes(struct decoder *d, uint64_t modes)
{
	put_modes(d, d->type->names, modes);
}

static void show_output_modes(struct decoder *d, uint64_t modes)
{
	put_open(d, GROUP_FLAGS);
	for (size_t i = 0; i < ARRAY_SIZE(delays); i++) {
		put_enum(d, delays[i].names, modes & delays[i].mask);
		modes &= ~delays[i].mask;
	}
	put_modes(d, &output_flags, modes);
	put_close(d);
}

static void show_control_modes(struct decoder *d, uint64_t modes)
{
	put_open(d, GROUP_FLAGS);
	put_enum(d, &speeds, modes & CBAUD);
	if (modes & CIBAUD) {
		put_open(d, GROUP_TEXT);
		put_enum(d, &speeds, (modes & CIBAUD) >> IBSHIFT);
		put_raw(d, "<<");
		put_name(d, "IBSHIFT", IBSHIFT);
		put_close(d);
	}
	put_enum(d, &sizes, modes & CSIZE);
	put_modes(d, &control_flags, modes & ~(CBAUD | CIBAUD | CSIZE));
	put_close(d);
}

static const struct names characters =
	NAMES(NULL, N(VINTR), N(VQUIT), N(VERASE), N(VKILL), N(VEOF), N(VTIME), N(VMIN), N(VSWTC),
	      N(VSTART), N(VSTOP), N(VSUSP), N(VEOL), N(VREPRINT), N(VDISCARD), N(VWERASE),
	      N(VLNEXT), N(VEOL2), V(17, 17), V(18, 18));

static void show_characters(struct decoder *d, const void *data, size_t size)
{
	put_open(d, d->json ? GROUP_STRUCT : GROUP_LIST);
	for (size_t i = 0; i < size; i++) {
		member(d, characters.list[i].text);
		put_rawf(d, "[%s]=", characters.list[i].text);
		put_hex(d, ((const uint8_t *)data)[i]);
	}
	put_close(d);
}

#define MODES                                                             \
	(c_iflag, CUSTOM(32, show_modes, .names = &input_flags)),         \
		(c_oflag, CUSTOM(32, show_output_modes)),                 \
		(c_cflag, CUSTOM(32, show_control_modes)),                \
		(c_lflag, CUSTOM(32, show_modes, .names = &local_flags)), \
		(c_line, ENUM(disciplines), .when = IF_VERBOSE),          \
		(c_cc, HELD(show_characters), .when = IF_VERBOSE)

static const struct type t_termio = STRUCT(struct uapi_termio, MODES);
static const struct type t_termios = STRUCT(struct uapi_termios, MODES);
static const struct type t_termios2 =
	STRUCT(struct uapi_termios2, MODES, (c_ispeed, t_uint, .when = IF_VERBOSE),
	       (c_ospeed, t_uint, .when = IF_VERBOSE));
static const struct type t_winsize = STRUCT(struct uapi_winsize, (ws_row, t_uint), (ws_col, t_uint),
					    (ws_xpixel, t_uint), (ws_ypixel, t_uint));

static const struct names flow_actions = NAMES("TC???", N(TCOOFF), N(TCOON), N(TCIOFF), N(TCION));
static const struct names queues = NAMES("TC???", N(TCIFLUSH), N(TCOFLUSH), N(TCIOFLUSH));
static const struct names modem_lines =
	NAMES("TIOCM_???", N(TIOCM_LE), N(TIOCM_DTR), N(TIOCM_RTS), N(TIOCM_ST), N(TIOCM_SR),
	      N(TIOCM_CTS), N(TIOCM_CAR), N(TIOCM_RNG), N(TIOCM_DSR), N(TIOCM_OUT1), N(TIOCM_OUT2),
	      N(TIOCM_LOOP));

static const struct type t_set_modem = IN(FLAGS(modem_lines));

/* clang-format off */
static const struct type t_rare = REQUESTS(t_ioctl_unknown,
	(TCGETA, OUT(t_termio)),
	(TCSETA, IN(t_termio)),
	(TCSETAW, IN(t_termio)),
	(TCSETAF, IN(t_termio)),
	(TIOCGLCKTRMIOS, OUT(t_termios)),
	(TIOCSLCKTRMIOS, IN(t_termios)),
	(TIOCSTI, IN(BYTES(CONST(1)))),
	(TIOCMGET, OUT(FLAGS(modem_lines))),
	(TIOCMBIS, t_set_modem),
	(TIOCMBIC, t_set_modem),
	(TIOCMSET, t_set_modem),
	(TIOCGSOFTCAR, t_get_int),
	(TIOCSSOFTCAR, t_set_int),
	(TIOCGETD, t_get_int),
	(TIOCSETD, t_set_int),
	(TIOCGDEV, t_get_int),
	(TIOCGEXCL, t_get_int),
	(TIOCEXCL, t_none),
	(TIOCNXCL, t_none),
	(TIOCCONS, t_none),
	(TIOCSSERIAL, t_none),
	(TIOCSBRK, t_none),
	(TIOCCBRK, t_none),
	(TIOCVHANGUP, t_none));

const struct type t_ioctl_terminal = REQUESTS(t_rare,
	(TCGETS, OUT(t_termios)),
	(TCSETS, IN(t_termios)),
	(TCSETSW, IN(t_termios)),
	(TCSETSF, IN(t_termios)),
	(TCGETS2, OUT(t_termios2)),
	(TCSETS2, IN(t_termios2)),
	(TCSETSW2, IN(t_termios2)),
	(TCSETSF2, IN(t_termios2)),
	(FIOCLEX, t_none),
	(FIONCLEX, t_none),
	(FIONBIO, t_set_int),
	(FIONREAD, t_get_int),
	(FIOASYNC, t_set_int),
	(TIOCGWINSZ, OUT(t_winsize)),
	(TIOCSWINSZ, IN(t_winsize)),
	(TIOCGPGRP, OUT(t_pgid)),
	(TIOCSPGRP, IN(t_pgid)),
	(TIOCGSID, t_get_int),
	(TIOCSCTTY, t_int),
	(TIOCNOTTY, t_none),
	(TIOCGPTN, t_get_int),
	(TIOCSPTLCK, t_set_int),
	(TIOCPKT, t_set_int),
	(TIOCOUTQ, t_get_int),
	(TCSBRK, t_int),
	(TCSBRKP, t_int),
	(TCXONC, ENUM_LONG(flow_actions)),
	(TCFLSH, ENUM_LONG(queues)));
/* clang-format on */
