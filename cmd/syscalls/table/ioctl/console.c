/* The ioctls of the virtual console: its keyboard, speaker and fonts. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <linux/kd.h>

static const struct names keyboards = NAMES("KB_???", N(KB_84), N(KB_101), N(KB_OTHER));
static const struct names display_modes =
	NAMES("KD_???", N(KD_TEXT), N(KD_GRAPHICS), N(KD_TEXT0), N(KD_TEXT1));
static const struct names keyboard_modes =
	DECIMAL_NAMES("K_???", N(K_RAW), N(K_XLATE), N(K_MEDIUMRAW), N(K_UNICODE), N(K_OFF));
static const struct names meta_modes = NAMES("K_???", N(K_METABIT), N(K_ESCPREFIX));
static const struct names locks =
	NAMES("LED_???", N(LED_SCR), N(LED_NUM), N(LED_CAP), { "LED_SCR<<4", LED_SCR << 4 },
	      { "LED_NUM<<4", LED_NUM << 4 }, { "LED_CAP<<4", LED_CAP << 4 });
static const struct names lights = NAMES("LED_???", N(LED_SCR), N(LED_NUM), N(LED_CAP));

/* The speaker's timer divides this. */
#define TIMER_HZ 1193182

static void put_pitch(struct decoder *d, uint64_t divisor, unsigned int milliseconds)
{
	if (decode_style(d) == CONST_RAW)
		return;
	put_open(d, GROUP_COMMENT);
	if (!divisor || divisor > TIMER_HZ) {
		put_raw(d, "off");
	} else {
		put_rawf(d, "%u Hz", (unsigned int)(TIMER_HZ / divisor));
		if (milliseconds)
			put_rawf(d, ", %u ms", milliseconds);
	}
	put_close(d);
}

static void show_sound(struct decoder *d, uint64_t divisor)
{
	put_uint(d, divisor);
	put_pitch(d, divisor, 0);
}

static void show_tone(struct decoder *d, uint64_t tone)
{
	unsigned int milliseconds = tone >> 16, divisor = tone & 0xffff;

	if (milliseconds)
		put_rawf(element(d), "%u<<16|", milliseconds);
	put_uint(d, d->json ? tone : divisor);
	put_pitch(d, milliseconds ? divisor : 0, milliseconds);
}

/* The ports of the video card. */
#define PORT_FIRST 0x3b4
#define PORT_LAST 0x3df

static void show_port(struct decoder *d, uint64_t port)
{
	put_hex(d, port);
	if (port >= PORT_FIRST && port <= PORT_LAST && decode_style(d) != CONST_RAW)
		put_rawf(d, " /* GPFIRST + %u */", (unsigned int)port - PORT_FIRST);
}

/* Fonts, and the maps from characters to their glyphs. */

#define FONT_STRUCTS(abi, word)                               \
	struct unimap_##abi {                                 \
		uint16_t entry_ct;                            \
		word entries;                                 \
	};                                                    \
	struct font_##abi {                                   \
		uint16_t charcount, charheight;               \
		word chardata;                                \
	};                                                    \
	struct font_op_##abi {                                \
		uint32_t op, flags, width, height, charcount; \
		word data;                                    \
	}

FONT_STRUCTS(64, uint64_t);
FONT_STRUCTS(32, uint32_t);

#define GLYPH_SIZE 32
#define GLYPHS_MAX 512
#define FONT_NAME_SIZE 32

static void show_position(struct decoder *d, uint64_t code)
{
	if (d->json || (code & ~UNI_DIRECT_MASK) != UNI_DIRECT_BASE) {
		put_hex(d, code);
	} else if (put_symbolic(d, GROUP_TEXT, code, FORMAT_HEX)) {
		put_rawf(d, "UNI_DIRECT_BASE+%#x", (unsigned int)code & UNI_DIRECT_MASK);
		put_close(d);
	}
}

static const struct type t_screen_map = BYTES(CONST(E_TABSZ), .flags = TYPE_HEX);
static const struct type t_unicode_screen_map = ARRAY(CUSTOM(16, show_position), CONST(E_TABSZ));
static const struct type t_palette = BYTES(CONST(16 * 3), .flags = TYPE_HEX);
static const struct type t_old_font = BYTES(CONST(256 * GLYPH_SIZE), .flags = TYPE_HEX);
static const struct type t_pair = STRUCT(struct uapi_unipair, (unicode, t_hex), (fontpos, t_hex));
static const struct type t_unimap = ABI_STRUCT(
	unimap, (entry_ct, t_uint), (entries, IN(ARRAY(t_pair, ABI_SIBLING(unimap, entry_ct)))));
static const struct type t_hash_advice =
	STRUCT(struct uapi_unimapinit, (advised_hashsize, t_uint), (advised_hashstep, t_uint),
	       (advised_hashlevel, t_uint));
/* With ENOMEM the kernel says how many entries there are. */
static void show_unimap(struct decoder *d, uint64_t addr)
{
	struct unimap_64 map;
	uint64_t entries;

	if (!d->exiting) {
		d->half_shown = decode_fetch(d, addr, &map, ABI_SIZE(d, unimap));
		if (d->half_shown) {
			put_open(d, GROUP_STRUCT);
			put_uint(member(d, "entry_ct"), map.entry_ct);
		}
		return;
	}
	if (!decode_read(d, addr, &map, ABI_SIZE(d, unimap))) {
		entries = ABI_UINT(d, unimap, &map, entries);
		put_uint(put_arrow(d), map.entry_ct);
		if (d->error)
			put_addr(member(d, "entries"), entries);
		else
			put_array_at(member(d, "entries"), &t_pair, entries, map.entry_ct);
	}
	put_close(d);
}

#define GLYPHS(tag, count) ARRAY(BYTES(CONST(4 * GLYPH_SIZE)), ABI_SIBLING(tag, count))

static void show_characters(struct decoder *d, uint64_t addr)
{
	if ((uint32_t)d->regs->args[1] == GIO_FONTX && !d->exiting)
		put_addr(d, addr);
	else
		put_buffer_at(d, addr,
			      MIN(ABI_UINT(d, font, d->parent, charcount), GLYPHS_MAX) * GLYPH_SIZE,
			      TYPE_HEX);
}

static const struct type t_font =
	ABI_STRUCT(font, (charcount, t_uint), (charheight, t_uint),
		   (chardata, IN(GLYPHS(font, charcount), .show = show_characters)));

static const struct names font_operations =
	NAMES("KD_FONT_OP_???", N(KD_FONT_OP_SET), N(KD_FONT_OP_GET), N(KD_FONT_OP_SET_DEFAULT),
	      N(KD_FONT_OP_COPY), V(KD_FONT_OP_SET_TALL, 4), V(KD_FONT_OP_GET_TALL, 5));
static const struct names font_flags =
	NAMES("KD_FONT_FLAG_???", N(KD_FONT_FLAG_DONT_RECALC), V(KD_FONT_FLAG_OLD, 1U << 31));

static void show_glyphs(struct decoder *d, uint64_t addr)
{
	uint64_t row = (MIN(ABI_UINT(d, font_op, d->parent, width), GLYPH_SIZE) + 7) / 8;

	if (ABI_UINT(d, font_op, d->parent, op) == KD_FONT_OP_GET && !d->exiting)
		put_addr(d, addr);
	else
		put_buffer_at(d, addr,
			      row * GLYPH_SIZE *
				      MIN(ABI_UINT(d, font_op, d->parent, charcount), GLYPHS_MAX),
			      TYPE_HEX);
}

#define BY_OPERATION(...) SWITCH(ABI_SIBLING(font_op, op), __VA_ARGS__)
#define OF_GLYPHS(type) \
	BY_OPERATION(type, (KD_FONT_OP_SET_DEFAULT, t_none), (KD_FONT_OP_COPY, t_none))

static const struct type t_glyphs = IN(GLYPHS(font_op, charcount), .show = show_glyphs);
static const struct type t_font_op = ABI_STRUCT(
	font_op, GIVEN(op, ENUM(font_operations)), GIVEN(flags, OF_GLYPHS(FLAGS(font_flags))),
	(width, BY_OPERATION(t_uint, (KD_FONT_OP_COPY, t_none))), (height, t_uint),
	(charcount, OF_GLYPHS(t_uint)),
	GIVEN(data, BY_OPERATION(t_none, (KD_FONT_OP_SET_DEFAULT,
					  IN(STRING(LENGTH(CONST(FONT_NAME_SIZE))))))),
	(data,
	 OF_GLYPHS(BY_OPERATION(t_addr, (KD_FONT_OP_SET, t_glyphs), (KD_FONT_OP_GET, t_glyphs)))));

/* Setting a font gives nothing back. */
static void show_font_op(struct decoder *d, uint64_t addr)
{
	uint32_t op;

	if (!d->exiting)
		d->half_shown = put_target(d, &t_font_op, addr) &&
				!decode_read(d, addr, &op, sizeof(op)) && op != KD_FONT_OP_SET &&
				op != KD_FONT_OP_COPY;
	else if (!d->error)
		put_target(put_arrow(d), &t_font_op, addr);
}

/* clang-format off */
const struct type t_ioctl_console = REQUESTS(t_ioctl_keymap,
	(KDGKBTYPE, OUT(ENUM8(keyboards))),
	(KDGETMODE, OUT(ENUM(display_modes))),
	(KDSETMODE, ENUM(display_modes)),
	(KDGKBMODE, OUT(ENUM(keyboard_modes, .format = FORMAT_SIGNED))),
	(KDSKBMODE, ENUM(keyboard_modes, .format = FORMAT_SIGNED)),
	(KDGKBMETA, OUT(ENUM(meta_modes))),
	(KDSKBMETA, ENUM(meta_modes)),
	(KDGETLED, OUT(FLAGS8(lights))),
	(KDSETLED, FLAGS8(lights)),
	(KDGKBLED, OUT(FLAGS8(locks))),
	(KDSKBLED, FLAGS8(locks)),
	(KDKBDREP, INOUT(STRUCT(struct uapi_kbd_repeat, (delay, t_int), (period, t_int)))),
	(KDSIGACCEPT, TYPE(CASES(ARG(2), t_ulong, (0, t_signal)), .mask = ~0x7fULL)),
	(KDADDIO, CUSTOM_LONG(show_port)),
	(KDDELIO, CUSTOM_LONG(show_port)),
	(KIOCSOUND, CUSTOM_LONG(show_sound)),
	(KDMKTONE, CUSTOM(32, show_tone)),
	(GIO_SCRNMAP, OUT(t_screen_map)),
	(PIO_SCRNMAP, IN(t_screen_map)),
	(GIO_UNISCRNMAP, OUT(t_unicode_screen_map)),
	(PIO_UNISCRNMAP, IN(t_unicode_screen_map)),
	(GIO_UNIMAP, INOUT(t_unimap, .flags = TYPE_ON_ERROR, .show = show_unimap)),
	(PIO_UNIMAP, IN(t_unimap)),
	(PIO_UNIMAPCLR, IN(t_hash_advice)),
	(GIO_CMAP, OUT(t_palette)),
	(PIO_CMAP, IN(t_palette)),
	(GIO_FONT, OUT(t_old_font)),
	(PIO_FONT, IN(t_old_font)),
	(GIO_FONTX, INOUT(t_font)),
	(PIO_FONTX, IN(t_font)),
	(KDFONTOP, INOUT(t_font_op, .show = show_font_op)),
	(KDENABIO, t_none),
	(KDDISABIO, t_none),
	(KDMAPDISP, t_none),
	(KDUNMAPDISP, t_none),
	(PIO_FONTRESET, t_none));
/* clang-format on */
