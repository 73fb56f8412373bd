/* The virtual console's keymaps: keys, the strings of function keys, and accents. */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <errno.h>

#include <linux/kd.h>
#include <linux/keyboard.h>

static const struct names tables =
	NAMES(NULL, N(K_NORMTAB), N(K_SHIFTTAB), N(K_ALTTAB), N(K_ALTSHIFTTAB));
static const struct names modifiers =
	NAMES(NULL, BIT(KG_SHIFT), BIT(KG_ALTGR), BIT(KG_CTRL), BIT(KG_ALT), BIT(KG_SHIFTL),
	      BIT(KG_SHIFTR), BIT(KG_CTRLL), BIT(KG_CTRLR));
static const struct names kinds =
	NAMES(NULL, N(KT_LATIN), N(KT_FN), N(KT_SPEC), N(KT_PAD), N(KT_DEAD), N(KT_CONS), N(KT_CUR),
	      N(KT_SHIFT), N(KT_META), N(KT_ASCII), N(KT_LOCK), N(KT_LETTER), N(KT_SLOCK),
	      N(KT_DEAD2), N(KT_BRL), V(KT_CSI, 0xf));
static const struct names symbols = NAMES(
	NULL, N(K_F1), N(K_F2), N(K_F3), N(K_F4), N(K_F5), N(K_F6), N(K_F7), N(K_F8), N(K_F9),
	N(K_F10), N(K_F11), N(K_F12), N(K_F13), N(K_F14), N(K_F15), N(K_F16), N(K_F17), N(K_F18),
	N(K_F19), N(K_F20), N(K_FIND), N(K_INSERT), N(K_REMOVE), N(K_SELECT), N(K_PGUP), N(K_PGDN),
	N(K_MACRO), N(K_HELP), N(K_DO), N(K_PAUSE), N(K_F21), N(K_F22), N(K_F23), N(K_F24),
	N(K_F25), N(K_F26), N(K_F27), N(K_F28), N(K_F29), N(K_F30), N(K_F31), N(K_F32), N(K_F33),
	N(K_F34), N(K_F35), N(K_F36), N(K_F37), N(K_F38), N(K_F39), N(K_F40), N(K_F41), N(K_F42),
	N(K_F43), N(K_F44), N(K_F45), N(K_F46), N(K_F47), N(K_F48), N(K_F49), N(K_F50), N(K_F51),
	N(K_F52), N(K_F53), N(K_F54), N(K_F55), N(K_F56), N(K_F57), N(K_F58), N(K_F59), N(K_F60),
	N(K_F61), N(K_F62), N(K_F63), N(K_F64), N(K_F65), N(K_F66), N(K_F67), N(K_F68), N(K_F69),
	N(K_F70), N(K_F71), N(K_F72), N(K_F73), N(K_F74), N(K_F75), N(K_F76), N(K_F77), N(K_F78),
	N(K_F79), N(K_F80), N(K_F81), N(K_F82), N(K_F83), N(K_F84), N(K_F85), N(K_F86), N(K_F87),
	N(K_F88), N(K_F89), N(K_F90), N(K_F91), N(K_F92), N(K_F93), N(K_F94), N(K_F95), N(K_F96),
	N(K_F97), N(K_F98), N(K_F99), N(K_F100), N(K_F101), N(K_F102), N(K_F103), N(K_F104),
	N(K_F105), N(K_F106), N(K_F107), N(K_F108), N(K_F109), N(K_F110), N(K_F111), N(K_F112),
	N(K_F113), N(K_F114), N(K_F115), N(K_F116), N(K_F117), N(K_F118), N(K_F119), N(K_F120),
	N(K_F121), N(K_F122), N(K_F123), N(K_F124), N(K_F125), N(K_F126), N(K_F127), N(K_F128),
	N(K_F129), N(K_F130), N(K_F131), N(K_F132), N(K_F133), N(K_F134), N(K_F135), N(K_F136),
	N(K_F137), N(K_F138), N(K_F139), N(K_F140), N(K_F141), N(K_F142), N(K_F143), N(K_F144),
	N(K_F145), N(K_F146), N(K_F147), N(K_F148), N(K_F149), N(K_F150), N(K_F151), N(K_F152),
	N(K_F153), N(K_F154), N(K_F155), N(K_F156), N(K_F157), N(K_F158), N(K_F159), N(K_F160),
	N(K_F161), N(K_F162), N(K_F163), N(K_F164), N(K_F165), N(K_F166), N(K_F167), N(K_F168),
	N(K_F169), N(K_F170), N(K_F171), N(K_F172), N(K_F173), N(K_F174), N(K_F175), N(K_F176),
	N(K_F177), N(K_F178), N(K_F179), N(K_F180), N(K_F181), N(K_F182), N(K_F183), N(K_F184),
	N(K_F185), N(K_F186), N(K_F187), N(K_F188), N(K_F189), N(K_F190), N(K_F191), N(K_F192),
	N(K_F193), N(K_F194), N(K_F195), N(K_F196), N(K_F197), N(K_F198), N(K_F199), N(K_F200),
	N(K_F201), N(K_F202), N(K_F203), N(K_F204), N(K_F205), N(K_F206), N(K_F207), N(K_F208),
	N(K_F209), N(K_F210), N(K_F211), N(K_F212), N(K_F213), N(K_F214), N(K_F215), N(K_F216),
	N(K_F217), N(K_F218), N(K_F219), N(K_F220), N(K_F221), N(K_F222), N(K_F223), N(K_F224),
	N(K_F225), N(K_F226), N(K_F227), N(K_F228), N(K_F229), N(K_F230), N(K_F231), N(K_F232),
	N(K_F233), N(K_F234), N(K_F235), N(K_F236), N(K_F237), N(K_F238), N(K_F239), N(K_F240),
	N(K_F241), N(K_F242), N(K_F243), N(K_F244), N(K_F245), N(K_UNDO), N(K_HOLE), N(K_ENTER),
	N(K_SH_REGS), N(K_SH_MEM), N(K_SH_STAT), N(K_BREAK), N(K_CONS), N(K_CAPS), N(K_NUM),
	N(K_HOLD), N(K_SCROLLFORW), N(K_SCROLLBACK), N(K_BOOT), N(K_CAPSON), N(K_COMPOSE), N(K_SAK),
	N(K_DECRCONSOLE), N(K_INCRCONSOLE), N(K_SPAWNCONSOLE), N(K_BARENUMLOCK), N(K_ALLOCATED),
	N(K_NOSUCHMAP), N(K_P0), N(K_P1), N(K_P2), N(K_P3), N(K_P4), N(K_P5), N(K_P6), N(K_P7),
	N(K_P8), N(K_P9), N(K_PPLUS), N(K_PMINUS), N(K_PSTAR), N(K_PSLASH), N(K_PENTER),
	N(K_PCOMMA), N(K_PDOT), N(K_PPLUSMINUS), N(K_PPARENL), N(K_PPARENR), N(K_DGRAVE),
	N(K_DACUTE), N(K_DCIRCM), N(K_DTILDE), N(K_DDIERE), N(K_DCEDIL), N(K_DMACRON), N(K_DBREVE),
	N(K_DABDOT), N(K_DABRING), N(K_DDBACUTE), N(K_DCARON), N(K_DOGONEK), N(K_DIOTA),
	N(K_DVOICED), N(K_DSEMVOICED), N(K_DBEDOT), N(K_DHOOK), N(K_DHORN), N(K_DSTROKE),
	N(K_DABCOMMA), N(K_DABREVCOMMA), N(K_DDBGRAVE), N(K_DINVBREVE), N(K_DBECOMMA),
	N(K_DCURRENCY), N(K_DGREEK), N(K_DOWN), N(K_LEFT), N(K_RIGHT), N(K_UP), N(K_SHIFT),
	N(K_CTRL), N(K_ALT), N(K_ALTGR), N(K_SHIFTL), N(K_SHIFTR), N(K_CTRLL), N(K_CTRLR),
	N(K_CAPSSHIFT), N(K_ASC0), N(K_ASC1), N(K_ASC2), N(K_ASC3), N(K_ASC4), N(K_ASC5), N(K_ASC6),
	N(K_ASC7), N(K_ASC8), N(K_ASC9), N(K_HEX0), N(K_HEX1), N(K_HEX2), N(K_HEX3), N(K_HEX4),
	N(K_HEX5), N(K_HEX6), N(K_HEX7), N(K_HEX8), N(K_HEX9), N(K_HEXa), N(K_HEXb), N(K_HEXc),
	N(K_HEXd), N(K_HEXe), N(K_HEXf), N(K_SHIFTLOCK), N(K_CTRLLOCK), N(K_ALTLOCK),
	N(K_ALTGRLOCK), N(K_SHIFTLLOCK), N(K_SHIFTRLOCK), N(K_CTRLLLOCK), N(K_CTRLRLOCK),
	N(K_CAPSSHIFTLOCK), N(K_SHIFT_SLOCK), N(K_CTRL_SLOCK), N(K_ALT_SLOCK), N(K_ALTGR_SLOCK),
	N(K_SHIFTL_SLOCK), N(K_SHIFTR_SLOCK), N(K_CTRLL_SLOCK), N(K_CTRLR_SLOCK),
	N(K_CAPSSHIFT_SLOCK), N(K_BRL_BLANK), N(K_BRL_DOT1), N(K_BRL_DOT2), N(K_BRL_DOT3),
	N(K_BRL_DOT4), N(K_BRL_DOT5), N(K_BRL_DOT6), N(K_BRL_DOT7), N(K_BRL_DOT8), N(K_BRL_DOT9),
	N(K_BRL_DOT10), V(K_CSI_HOME, 0xf01), V(K_CSI_INSERT, 0xf02), V(K_CSI_DELETE, 0xf03),
	V(K_CSI_END, 0xf04), V(K_CSI_PGUP, 0xf05), V(K_CSI_PGDN, 0xf06), V(K_CSI_F1, 0xf0b),
	V(K_CSI_F2, 0xf0c), V(K_CSI_F3, 0xf0d), V(K_CSI_F4, 0xf0e), V(K_CSI_F5, 0xf0f),
	V(K_CSI_F6, 0xf11), V(K_CSI_F7, 0xf12), V(K_CSI_F8, 0xf13), V(K_CSI_F9, 0xf14),
	V(K_CSI_F10, 0xf15), V(K_CSI_F11, 0xf17), V(K_CSI_F12, 0xf18), V(K_CSI_F13, 0xf19),
	V(K_CSI_F14, 0xf1a), V(K_CSI_F15, 0xf1c), V(K_CSI_F16, 0xf1d), V(K_CSI_F17, 0xf1f),
	V(K_CSI_F18, 0xf20), V(K_CSI_F19, 0xf21), V(K_CSI_F20, 0xf22));

static void show_table(struct decoder *d, uint64_t table)
{
	if (names_find(&tables, table))
		put_enum(d, &tables, table);
	else
		put_flags(d, &modifiers, table);
}

static void show_symbol(struct decoder *d, uint64_t symbol)
{
	unsigned int kind = KTYP(symbol);

	put_hex(d, symbol);
	if (decode_style(d) == CONST_RAW)
		return;
	put_open(d, GROUP_COMMENT);
	d->constants = CONST_ABBREV;
	if (names_find(&symbols, symbol)) {
		put_enum(d, &symbols, symbol);
	} else {
		put_raw(d, "K(");
		put_enum(d, &kinds, kind);
		put_raw(d, ", ");
		if (kind == KT_LATIN || kind == KT_META || kind == KT_LETTER || kind == KT_DEAD2)
			put_char(d, KVAL(symbol));
		else
			put_hex(d, KVAL(symbol));
		put_raw(d, ")");
	}
	put_close(d);
}

static void show_function(struct decoder *d, uint64_t number)
{
	if (d->json) {
		put_uint(d, number);
	} else if (put_symbolic(d, GROUP_TEXT, number, FORMAT_HEX)) {
		put_rawf(d, "KVAL(%s)", names_find(&symbols, K(KT_FN, number)));
		put_close(d);
	}
}

static const struct type t_key = STRUCT(struct uapi_kbentry, (kb_table, CUSTOM(8, show_table)),
					(kb_index, t_uint), (kb_value, CUSTOM(16, show_symbol)));
static const struct type t_function_key =
	STRUCT(struct uapi_kbsentry, (kb_func, CUSTOM(8, show_function)));

static bool is_answered(const struct decoder *d)
{
	return d->arguments.list[2].type->direction != DIR_IN;
}

/* An entry starts with the `size` bytes that select it. Returns whether its value is to follow. */
static bool open_entry(struct decoder *d, const struct type *type, uint64_t addr, size_t size)
{
	uint16_t selector;

	if (!d->exiting) {
		d->half_shown = decode_fetch(d, addr, &selector, size);
		if (!d->half_shown)
			return false;
		put_open(d, GROUP_STRUCT);
		put_fields(d, type, &selector, size);
		d->half_shown = is_answered(d);
		return !is_answered(d);
	}
	if (d->error)
		put_close(d);
	return !d->error;
}

static void put_missing(struct decoder *d, uint64_t addr, int err)
{
	if (err == -EFAULT)
		put_word(d, "???");
	else
		put_unread(d, addr, err);
}

static void show_key(struct decoder *d, uint64_t addr)
{
	const size_t start = offsetof(struct uapi_kbentry, kb_value);
	uint16_t symbol;
	int err;

	if (!open_entry(d, &t_key, addr, start))
		return;
	err = decode_read(d, addr + start, &symbol, sizeof(symbol));
	member(d, "kb_value");
	if (err)
		put_missing(d, addr + start, err);
	else
		show_symbol(d, symbol);
	put_close(d);
}

static void show_function_key(struct decoder *d, uint64_t addr)
{
	char text[sizeof(struct uapi_kbsentry) - 1];
	size_t wanted = MIN(sizeof(text), d->options->string_limit), got, len;
	int err;

	if (!open_entry(d, &t_function_key, addr, 1))
		return;
	got = decode_read_some(d, addr + 1, text, wanted, &err);
	len = strnlen(text, got);
	member(d, "kb_string");
	if (len == got && err)
		put_missing(d, addr + 1, err);
	else
		put_bytes(d, text, len, len == got ? QUOTE_CUT : 0);
	put_close(d);
}

static const struct type t_keycode =
	STRUCT(struct uapi_kbkeycode, (scancode, t_hex), (keycode, t_hex));

static void show_keycode(struct decoder *d, uint64_t addr)
{
	struct uapi_kbkeycode key;

	if (!d->exiting) {
		d->half_shown = decode_fetch(d, addr, &key, sizeof(key));
		if (d->half_shown) {
			put_open(d, GROUP_STRUCT);
			put_fields(d, &t_keycode, &key, sizeof(key));
		}
		return;
	}
	if (!d->error && !decode_read(d, addr, &key, sizeof(key)))
		put_hex(put_arrow(d), key.keycode);
	put_close(d);
}

/* A caller need not have room for more accents than it counts. */
struct accents {
	uint32_t kb_cnt;
};

#define ACCENTS_MAX 256
#define ACCENTS(tag, of)                                                                        \
	TYPE(FIELDS(struct accents, (kb_cnt, t_uint), TRAILER(kb_cnt, tag)),                    \
	     .target = &ARRAY(STRUCT(struct uapi_##tag, (diacr, of), (base, of), (result, of)), \
			      SIBLING(struct accents, kb_cnt),                                  \
			      .max = ACCENTS_MAX * sizeof(struct uapi_##tag)))

static const struct type t_accents = ACCENTS(kbdiacr, CUSTOM(8, put_char));
static const struct type t_unicode_accents = ACCENTS(kbdiacruc, t_hex);

/* clang-format off */
const struct type t_ioctl_keymap = REQUESTS(t_ioctl_unknown,
	(KDGKBENT, INOUT(t_key, .show = show_key)),
	(KDSKBENT, IN(t_key, .show = show_key)),
	(KDGKBSENT, INOUT(t_function_key, .show = show_function_key)),
	(KDSKBSENT, IN(t_function_key, .show = show_function_key)),
	(KDGKBDIACR, OUT(t_accents)),
	(KDSKBDIACR, IN(t_accents)),
	(KDGKBDIACRUC, OUT(t_unicode_accents)),
	(KDSKBDIACRUC, IN(t_unicode_accents)),
	(KDGETKEYCODE, INOUT(t_keycode, .show = show_keycode)),
	(KDSETKEYCODE, IN(t_keycode)));
/* clang-format on */
