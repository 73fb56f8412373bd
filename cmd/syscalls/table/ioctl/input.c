/* The ioctls of input devices, /dev/input/event*. */
#include "cmd/syscalls/table/uapi/input.h"
#include "cmd/syscalls/table/ioctl/input_names.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/input.h>

#define EFFECT_STRUCTS(abi, word)                                \
	struct periodic_##abi {                                  \
		uint16_t waveform, period;                       \
		int16_t magnitude, offset;                       \
		uint16_t phase;                                  \
		struct uapi_ff_envelope envelope;                \
		uint32_t custom_len;                             \
		word custom_data;                                \
	};                                                       \
	struct effect_##abi {                                    \
		uint16_t type;                                   \
		int16_t id;                                      \
		uint16_t direction;                              \
		struct uapi_ff_trigger trigger;                  \
		struct uapi_ff_replay replay;                    \
		union {                                          \
			struct uapi_ff_constant_effect constant; \
			struct uapi_ff_ramp_effect ramp;         \
			struct periodic_##abi periodic;          \
			struct uapi_ff_rumble_effect rumble;     \
		};                                               \
	}

EFFECT_STRUCTS(64, uint64_t);
EFFECT_STRUCTS(32, uint32_t);

#define IF_EFFECT(name, kind, of) \
	VERBOSE(name, SWITCH(ABI_SIBLING(effect, type), t_none, (kind, of)))

static const struct type t_envelope =
	STRUCT(struct uapi_ff_envelope, (attack_length, t_uint), (attack_level, t_uint),
	       (fade_length, t_uint), (fade_level, t_hex));
static const struct type t_constant =
	STRUCT(struct uapi_ff_constant_effect, (level, t_int), (envelope, t_envelope));
static const struct type t_ramp = STRUCT(struct uapi_ff_ramp_effect, (start_level, t_int),
					 (end_level, t_int), (envelope, t_envelope));
static const struct type t_periodic = ABI_STRUCT(
	periodic, (waveform, t_uint), (period, t_uint), (magnitude, t_int), (offset, t_int),
	(phase, t_uint), (envelope, t_envelope), (custom_len, t_uint), (custom_data, t_addr));
static const struct type t_rumble =
	STRUCT(struct uapi_ff_rumble_effect, (strong_magnitude, t_uint), (weak_magnitude, t_uint));
static const struct type t_effect = ABI_STRUCT(
	effect, (type, ENUM(input_effects)), (id, t_int), (direction, t_uint),
	VERBOSE(trigger, STRUCT(struct uapi_ff_trigger, (button, t_uint), (interval, t_uint))),
	VERBOSE(replay, STRUCT(struct uapi_ff_replay, (length, t_uint), (delay, t_uint))),
	IF_EFFECT(constant, FF_CONSTANT, t_constant), IF_EFFECT(ramp, FF_RAMP, t_ramp),
	IF_EFFECT(periodic, FF_PERIODIC, t_periodic), IF_EFFECT(rumble, FF_RUMBLE, t_rumble));

struct keycode {
	uint32_t scancode, keycode;
};

static void show_keycode(struct decoder *d, const void *data, size_t size)
{
	const struct keycode *key = data;

	put_open(d, GROUP_LIST);
	put_uint(member(d, "scancode"), key->scancode);
	put_enum(member(d, "keycode"), &input_keys, key->keycode);
	put_close(d);
}

static const struct type t_keycode = OPAQUE(struct keycode, show_keycode);
static const struct type t_keymap_entry = STRUCT(
	struct uapi_input_keymap_entry, (flags, t_uint), (len, t_uint), VERBOSE(index, t_uint),
	VERBOSE(keycode, ENUM(input_keys)), VERBOSE(scancode, ARRAY(t_hex8, CONST(32))));
static const struct type t_id = STRUCT(struct uapi_input_id, (bustype, t_uint), (vendor, t_uint),
				       (product, t_uint), (version, t_uint));
static const struct type t_filter = STRUCT(struct uapi_input_mask, (type, ENUM(input_events)),
					   (codes_size, t_uint), (codes_ptr, t_addr));
static const struct type t_repeat = ARRAY(t_uint, CONST(2), .flags = TYPE_WHOLE);
static const struct type t_axis = STRUCT(
	struct uapi_input_absinfo, (value, t_uint), (minimum, t_uint), VERBOSE(maximum, t_uint),
	VERBOSE(fuzz, t_uint), VERBOSE(flat, t_uint), VERBOSE(resolution, t_uint));

/* From here on, the request says how large its argument is. */

static size_t stated_size(const struct decoder *d)
{
	return _IOC_SIZE(d->regs->args[1]);
}

static void show_axis(struct decoder *d, uint64_t addr)
{
	struct uapi_input_absinfo axis;
	size_t size = MIN(stated_size(d), sizeof(axis));

	if (size < offsetof(struct uapi_input_absinfo, resolution)) {
		put_addr(d, addr);
	} else if (decode_fetch(d, addr, &axis, size)) {
		put_open(d, GROUP_STRUCT);
		put_fields(d, &t_axis, &axis, size);
		if (decode_full(d) && stated_size(d) != sizeof(axis) &&
		    stated_size(d) != offsetof(struct uapi_input_absinfo, resolution))
			put_more(d);
		put_close(d);
	}
}

static void show_slots(struct decoder *d, uint64_t addr)
{
	size_t count = stated_size(d) / sizeof(uint32_t);
	uint32_t code;

	if (!count) {
		put_addr(d, addr);
	} else if (decode_fetch(d, addr, &code, sizeof(code))) {
		put_open(d, GROUP_STRUCT);
		put_enum(member(d, "code"), &(struct names){ input_axes.list, "ABS_MT_???" }, code);
		if (count > 1)
			put_array_at(member(d, "values"), &t_int, addr + sizeof(code), count - 1);
		put_close(d);
	}
}

static void put_words(struct decoder *d, const uint8_t *bits, size_t size)
{
	put_elements(d, &t_hex_long, bits, size, NULL);
}

/* Without -v, a set ends after so many codes. */
#define CODES_SHOWN 4

/* The result counts the bytes of a bitmap, which is made of longs and has `count` bits. */
static void show_codes(struct decoder *d, uint64_t addr)
{
	const struct names *names = d->type->names;
	size_t count = d->type->variant;
	uint8_t bits[KEY_CNT / 8];
	size_t size = MIN((uint64_t)d->regs->ret, roundup(count, 8) / 8), shown = 0;
	size_t rounded = roundup(size, decode_word(d));

	if (!size) {
		put_addr(d, addr);
		return;
	}
	if (!decode_fetch(d, addr, bits, rounded))
		return;
	if (decode_style(d) == CONST_RAW) {
		put_words(d, bits, rounded);
		return;
	}
	put_open(d, GROUP_SET);
	for (size_t code = 0; code < MIN(size * 8, count); code++) {
		if (!(bits[code / 8] >> code % 8 & 1))
			continue;
		if (shown++ == CODES_SHOWN && !decode_full(d)) {
			put_more(d);
			break;
		}
		put_enum(d, names, code);
	}
	put_close(d);
	if (decode_style(d) == CONST_VERBOSE) {
		put_open(d, GROUP_COMMENT);
		put_words(d, bits, rounded);
		put_close(d);
	}
}

#define CODES(kind, count)                                                   \
	static const struct type t_##kind =                                  \
		OUT(OPAQUE_BYTES(CONST(KEY_CNT / 8), 0), .show = show_codes, \
		    .names = &input_##kind, .variant = (count))

CODES(events, EV_CNT);
CODES(keys, KEY_CNT);
CODES(motions, REL_CNT);
CODES(axes, ABS_CNT);
CODES(others, MSC_CNT);
CODES(switches, 64); /* SW_CNT grows with each new switch */
CODES(lights, LED_CNT);
CODES(sounds, SND_CNT);
CODES(repeats, REP_CNT);
CODES(effects, FF_CNT);
CODES(effect_states, FF_STATUS_MAX + 1);
CODES(properties, INPUT_PROP_CNT);

static const struct type t_text = OUT(BYTES(RET()));

/* clang-format off */
static const struct type t_unknown_codes = TYPE(CASES(ARG32(1), t_ioctl_unknown,
	(EVIOCGBIT(0, 0), t_addr)),
	.mask = ~(IOCSIZE_MASK | EV_MAX));

static const struct type t_axis_requests = TYPE(CASES(ARG32(1), t_unknown_codes,
	(SIZED(EVIOCGABS(0), 0), OUT(t_axis, .show = show_axis)),
	(SIZED(EVIOCSABS(0), 0), IN(t_axis, .show = show_axis))),
	.mask = ~(IOCSIZE_MASK | ABS_MAX));

static const struct type t_sized_requests = TYPE(CASES(ARG32(1), t_axis_requests,
	(EVIOCGNAME(0), t_text),
	(EVIOCGPHYS(0), t_text),
	(EVIOCGUNIQ(0), t_text),
	(EVIOCGPROP(0), t_properties),
	(EVIOCGMTSLOTS(0), OUT(ARRAY(t_int, CONST(_IOC_SIZEMASK / 4), .flags = TYPE_WHOLE), .show = show_slots)),
	(EVIOCGKEY(0), t_keys),
	(EVIOCGLED(0), t_lights),
	(EVIOCGSND(0), t_sounds),
	(EVIOCGSW(0), t_switches),
	(EVIOCGBIT(0, 0), t_events),
	(EVIOCGBIT(EV_KEY, 0), t_keys),
	(EVIOCGBIT(EV_REL, 0), t_motions),
	(EVIOCGBIT(EV_ABS, 0), t_axes),
	(EVIOCGBIT(EV_MSC, 0), t_others),
	(EVIOCGBIT(EV_SW, 0), t_switches),
	(EVIOCGBIT(EV_LED, 0), t_lights),
	(EVIOCGBIT(EV_SND, 0), t_sounds),
	(EVIOCGBIT(EV_REP, 0), t_repeats),
	(EVIOCGBIT(EV_FF, 0), t_effects),
	(EVIOCGBIT(EV_PWR, 0), t_get_int),
	(EVIOCGBIT(EV_FF_STATUS, 0), t_effect_states)),
	.mask = ~IOCSIZE_MASK);

const struct type t_ioctl_input = REQUESTS(t_sized_requests,
	(EVIOCGVERSION, OUT(t_hex)),
	(EVIOCGID, OUT(t_id)),
	(EVIOCGEFFECTS, t_get_uint),
	(EVIOCGREP, OUT(t_repeat)),
	(EVIOCSREP, IN(t_repeat)),
	(EVIOCGKEYCODE, OUT(t_keycode)),
	(EVIOCSKEYCODE, IN(t_keycode)),
	(EVIOCGKEYCODE_V2, OUT(t_keymap_entry)),
	(EVIOCSKEYCODE_V2, IN(t_keymap_entry)),
	(EVIOCSFF, IN(t_effect), ONLY_64),
	(SIZED(EVIOCSFF, sizeof(struct effect_32)), IN(t_effect), ONLY_32),
	(EVIOCGMASK, OUT(t_filter)),
	(EVIOCSMASK, IN(t_filter)),
	(EVIOCRMFF, t_int),
	(EVIOCGRAB, t_ulong),
	(EVIOCREVOKE, t_ulong),
	(EVIOCSCLOCKID, IN(t_uint)));
/* clang-format on */
