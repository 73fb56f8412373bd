/* The ioctls of the virtual console: its keyboard, speaker and fonts. */
#include "core/syscalls/families/ioctl.h"
#include "core/syscalls/uapi/ioctl.h"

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

/* Keymaps. Key symbols are shown by number. */

static const struct type t_table =
	ENUM8(NAMES("K_???", N(K_NORMTAB), N(K_SHIFTTAB), N(K_ALTTAB), N(K_ALTSHIFTTAB)));
static const struct type t_key =
	STRUCT(struct uapi_kbentry, (kb_table, t_table), (kb_index, t_uint), (kb_value, t_hex));
static const struct type t_function_key =
	STRUCT(struct uapi_kbsentry, (kb_func, t_uint), (kb_string, t_chars));
static const struct type t_keycode =
	STRUCT(struct uapi_kbkeycode, (scancode, t_hex), (keycode, t_hex));

#define ACCENTS(list, tag)                                                                       \
	STRUCT(list, (kb_cnt, t_uint),                                                           \
	       (tag,                                                                             \
		ARRAY(STRUCT(struct uapi_##tag, (diacr, t_hex), (base, t_hex), (result, t_hex)), \
		      SIBLING(list, kb_cnt))))

static const struct type t_accents = ACCENTS(struct uapi_kbdiacrs, kbdiacr);
static const struct type t_unicode_accents = ACCENTS(struct uapi_kbdiacrsuc, kbdiacruc);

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
#define FONT_GET_TALL 5

static const struct type t_screen_map = BYTES(CONST(E_TABSZ), .flags = TYPE_HEX);
static const struct type t_unicode_screen_map = ARRAY(t_hex16, CONST(E_TABSZ));
static const struct type t_palette = BYTES(CONST(16 * 3), .flags = TYPE_HEX);
static const struct type t_old_font = BYTES(CONST(256 * GLYPH_SIZE), .flags = TYPE_HEX);
static const struct type t_unimap = ABI_STRUCT(
	unimap, (entry_ct, t_uint),
	(entries, IN(ARRAY(STRUCT(struct uapi_unipair, (unicode, t_hex), (fontpos, t_hex)),
			   ABI_SIBLING(unimap, entry_ct)))));
static const struct type t_hash_advice =
	STRUCT(struct uapi_unimapinit, (advised_hashsize, t_uint), (advised_hashstep, t_uint),
	       (advised_hashlevel, t_uint));
static const struct type t_font =
	ABI_STRUCT(font, (charcount, t_uint), (charheight, t_uint), (chardata, t_addr));
static const struct names font_operations =
	NAMES("KD_FONT_OP_???", N(KD_FONT_OP_SET), N(KD_FONT_OP_GET), N(KD_FONT_OP_SET_DEFAULT),
	      N(KD_FONT_OP_COPY), V(KD_FONT_OP_SET_TALL, 4), V(KD_FONT_OP_GET_TALL, FONT_GET_TALL));
static const struct names font_flags =
	NAMES("KD_FONT_FLAG_???", N(KD_FONT_FLAG_DONT_RECALC), V(KD_FONT_FLAG_OLD, 1U << 31));
static const struct type t_font_op =
	ABI_STRUCT(font_op, GIVEN(op, ENUM(font_operations)), GIVEN(flags, FLAGS(font_flags)),
		   (width, t_uint), (height, t_uint), (charcount, t_uint), (data, t_addr));

/* Setting a font gives nothing back. */
static void show_font_op(struct decoder *d, uint64_t addr)
{
	uint32_t op;

	if (!d->exiting)
		d->half_shown = put_target(d, &t_font_op, addr) &&
				!decode_read(d, addr, &op, sizeof(op)) &&
				(op == KD_FONT_OP_GET || op == FONT_GET_TALL);
	else if (!d->error)
		put_target(put_arrow(d), &t_font_op, addr);
}

/* clang-format off */
const struct type t_ioctl_console = REQUESTS(t_ioctl_unknown,
	(KDGKBTYPE, OUT(ENUM8(keyboards))),
	(KDGETMODE, OUT(ENUM(display_modes))),
	(KDSETMODE, ENUM_LONG(display_modes)),
	(KDGKBMODE, OUT(ENUM(keyboard_modes, .format = FORMAT_SIGNED))),
	(KDSKBMODE, ENUM(keyboard_modes)),
	(KDGKBMETA, OUT(ENUM(meta_modes))),
	(KDSKBMETA, ENUM_LONG(meta_modes)),
	(KDGETLED, OUT(FLAGS8(lights))),
	(KDSETLED, FLAGS8(lights)),
	(KDGKBLED, OUT(FLAGS8(locks))),
	(KDSKBLED, FLAGS8(locks)),
	(KDKBDREP, INOUT(STRUCT(struct uapi_kbd_repeat, (delay, t_int), (period, t_int)))),
	(KDSIGACCEPT, t_signal),
	(KIOCSOUND, CUSTOM_LONG(show_sound)),
	(KDMKTONE, CUSTOM(32, show_tone)),
	(KDGKBENT, OUT(t_key)),
	(KDSKBENT, IN(t_key)),
	(KDGKBSENT, OUT(t_function_key)),
	(KDSKBSENT, IN(t_function_key)),
	(KDGKBDIACR, OUT(t_accents)),
	(KDSKBDIACR, IN(t_accents)),
	(KDGKBDIACRUC, OUT(t_unicode_accents)),
	(KDSKBDIACRUC, IN(t_unicode_accents)),
	(KDGETKEYCODE, OUT(t_keycode)),
	(KDSETKEYCODE, IN(t_keycode)),
	(GIO_SCRNMAP, OUT(t_screen_map)),
	(PIO_SCRNMAP, IN(t_screen_map)),
	(GIO_UNISCRNMAP, OUT(t_unicode_screen_map)),
	(PIO_UNISCRNMAP, IN(t_unicode_screen_map)),
	(GIO_UNIMAP, OUT(t_unimap)),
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
