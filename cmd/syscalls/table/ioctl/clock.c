/* The ioctls of real-time clocks, watchdogs and PTP clocks. */
#include "cmd/syscalls/table/uapi/clock.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/ptp_clock.h>
#include <linux/rtc.h>
#include <linux/watchdog.h>

static const struct type t_time = STRUCT(
	struct uapi_rtc_time, (tm_sec, t_int), (tm_min, t_int), (tm_hour, t_int), (tm_mday, t_int),
	(tm_mon, t_int), (tm_year, t_int), (tm_wday, t_int, .when = IF_VERBOSE),
	(tm_yday, t_int, .when = IF_VERBOSE), (tm_isdst, t_int, .when = IF_VERBOSE));
static const struct type t_alarm =
	STRUCT(struct uapi_rtc_wkalrm, (enabled, t_uint), (pending, t_uint), (time, t_time));

#define PLL(abi, word)                                                                   \
	struct pll_##abi {                                                               \
		int32_t pll_ctrl, pll_value, pll_max, pll_min, pll_posmult, pll_negmult; \
		word pll_clock;                                                          \
	}

PLL(64, int64_t);
PLL(32, int32_t);

static const struct names voltages =
	NAMES("RTC_VL_???", N(RTC_VL_DATA_INVALID), N(RTC_VL_BACKUP_LOW), N(RTC_VL_BACKUP_EMPTY),
	      N(RTC_VL_ACCURACY_LOW), N(RTC_VL_BACKUP_SWITCH));
static const struct names parameters =
	NAMES("RTC_PARAM_???", N(RTC_PARAM_FEATURES), N(RTC_PARAM_CORRECTION),
	      N(RTC_PARAM_BACKUP_SWITCH_MODE));
static const struct names features =
	NAMES("1<<RTC_FEATURE_???", BIT(RTC_FEATURE_ALARM), BIT(RTC_FEATURE_ALARM_RES_MINUTE),
	      BIT(RTC_FEATURE_NEED_WEEK_DAY), BIT(RTC_FEATURE_ALARM_RES_2S),
	      BIT(RTC_FEATURE_UPDATE_INTERRUPT), BIT(RTC_FEATURE_CORRECTION),
	      BIT(RTC_FEATURE_BACKUP_SWITCH_MODE), BIT(RTC_FEATURE_ALARM_WAKEUP_ONLY));
static const struct names switch_modes =
	NAMES("RTC_BSM_???", N(RTC_BSM_DISABLED), N(RTC_BSM_DIRECT), N(RTC_BSM_LEVEL),
	      N(RTC_BSM_STANDBY));

#define BY_PARAMETER(...) SWITCH(SIBLING(struct uapi_rtc_param, param), __VA_ARGS__)

static const struct type t_unsigned =
	BY_PARAMETER(t_hex, (RTC_PARAM_FEATURES, FLAGS(features)), (RTC_PARAM_CORRECTION, t_none),
		     (RTC_PARAM_BACKUP_SWITCH_MODE, ENUM(switch_modes)));
static const struct type t_signed = BY_PARAMETER(t_none, (RTC_PARAM_CORRECTION, t_s64));
static const struct type t_get_parameter =
	STRUCT(struct uapi_rtc_param, GIVEN(param, ENUM(parameters)), FILLED(uvalue, t_unsigned),
	       FILLED(svalue, t_signed), GIVEN(index, t_uint), RESERVED(__pad, t_hex));
static const struct type t_set_parameter =
	STRUCT(struct uapi_rtc_param, (param, ENUM(parameters)), (uvalue, t_unsigned),
	       (svalue, t_signed), (index, t_uint), RESERVED(__pad, t_hex));
static const struct type t_pll =
	ABI_STRUCT(pll, (pll_ctrl, t_int), (pll_value, t_int), (pll_max, t_int), (pll_min, t_int),
		   (pll_posmult, t_int), (pll_negmult, t_int), (pll_clock, t_long));

static void show_parameter(struct decoder *d, uint64_t addr)
{
	if (!d->exiting)
		d->half_shown = put_target(d, &t_get_parameter, addr);
	else
		put_target(put_arrow(d), d->error ? &t_none : &t_get_parameter, addr);
}

/* clang-format off */
const struct type t_ioctl_clock = REQUESTS(t_ioctl_unknown,
	(RTC_RD_TIME, OUT(t_time)),
	(RTC_SET_TIME, IN(t_time)),
	(RTC_ALM_READ, OUT(t_time)),
	(RTC_ALM_SET, IN(t_time)),
	(RTC_WKALM_RD, OUT(t_alarm)),
	(RTC_WKALM_SET, IN(t_alarm)),
	BY_WORD(RTC_IRQP_READ, OUT(t_ulong)),
	BY_WORD(RTC_IRQP_SET, t_ulong),
	BY_WORD(RTC_EPOCH_READ, OUT(t_ulong)),
	BY_WORD(RTC_EPOCH_SET, t_ulong),
	(RTC_AIE_ON, t_none),
	(RTC_AIE_OFF, t_none),
	(RTC_UIE_ON, t_none),
	(RTC_UIE_OFF, t_none),
	(RTC_PIE_ON, t_none),
	(RTC_PIE_OFF, t_none),
	(RTC_WIE_ON, t_none),
	(RTC_WIE_OFF, t_none),
	(RTC_PLL_GET, OUT(t_pll), ONLY_64),
	(RTC_PLL_SET, IN(t_pll), ONLY_64),
	(SIZED(RTC_PLL_GET, sizeof(struct pll_32)), OUT(t_pll), ONLY_32),
	(SIZED(RTC_PLL_SET, sizeof(struct pll_32)), IN(t_pll), ONLY_32),
	(RTC_PARAM_GET, INOUT(t_get_parameter, .show = show_parameter)),
	(RTC_PARAM_SET, IN(t_set_parameter)),
	(RTC_VL_READ, OUT(FLAGS(voltages))),
	(RTC_VL_CLR, t_none),
	(WDIOC_GETSTATUS, t_get_int),
	(WDIOC_GETBOOTSTATUS, t_get_int),
	(WDIOC_GETTEMP, t_get_int),
	(WDIOC_GETTIMEOUT, t_get_int),
	(WDIOC_SETTIMEOUT, t_set_int),
	(WDIOC_GETPRETIMEOUT, t_get_int),
	(WDIOC_SETPRETIMEOUT, t_set_int),
	(WDIOC_GETTIMELEFT, t_get_int),
	(WDIOC_KEEPALIVE, t_none));
/* clang-format on */

/* PTP */

static const struct names stamp_flags =
	NAMES("PTP_???", N(PTP_ENABLE_FEATURE), N(PTP_RISING_EDGE), N(PTP_FALLING_EDGE),
	      N(PTP_STRICT_FLAGS), V(PTP_EXT_OFFSET, 0x10));
static const struct names output_flags = NAMES("PTP_PEROUT_???", N(PTP_PEROUT_ONE_SHOT),
					       N(PTP_PEROUT_DUTY_CYCLE), N(PTP_PEROUT_PHASE));
static const struct names pin_functions =
	NAMES("PTP_PF_???", N(PTP_PF_NONE), N(PTP_PF_EXTTS), N(PTP_PF_PEROUT), N(PTP_PF_PHYSYNC));

static const struct type t_span =
	STRUCT(struct uapi_ptp_clock_time, (sec, t_s64), (nsec, t_uint), RESERVED(reserved, t_hex));

static void show_moment(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_ptp_clock_time *time = data;

	put_data(d, &t_span, data, size);
	if (decode_style(d) != CONST_RAW)
		put_date(d, time->sec, time->nsec, 9);
}

static const struct type t_moment = OPAQUE(struct uapi_ptp_clock_time, show_moment);

/* The device's time comes between two of the system's. */
static void show_samples(struct decoder *d, const void *data, size_t size)
{
	const struct uapi_ptp_sys_offset *offset = d->parent;

	put_elements(d, &t_moment, data,
		     MIN(size, (2ULL * offset->n_samples + 1) * sizeof(*offset->ts)), NULL);
}

#define OUTPUT(flag, with, without)                                                     \
	TYPE(CASES(SIBLING(struct uapi_ptp_perout_request, flags), with, (0, without)), \
	     .mask = PTP_PEROUT_##flag)
#define STAMPING(...)                                                                          \
	IN(STRUCT(struct uapi_ptp_extts_request, (index, t_uint), (flags, FLAGS(stamp_flags)), \
		  __VA_ARGS__))
#define OUTPUTTING(...)                                                                      \
	IN(STRUCT(struct uapi_ptp_perout_request, (start, OUTPUT(PHASE, t_none, t_moment)),  \
		  (phase, OUTPUT(PHASE, t_span, t_none)), (period, t_span), (index, t_uint), \
		  (flags, FLAGS(output_flags)), (on, OUTPUT(DUTY_CYCLE, t_span, t_none)),    \
		  __VA_ARGS__))

#define GET_PIN(...)                                                                            \
	COMPLETED(STRUCT(struct uapi_ptp_pin_desc, GIVEN(index, t_uint), FILLED(name, t_chars), \
			 FILLED(func, ENUM(pin_functions)), FILLED(chan, t_uint), __VA_ARGS__))
#define SET_PIN(...)                                                                      \
	IN(STRUCT(struct uapi_ptp_pin_desc, (index, t_uint), (func, ENUM(pin_functions)), \
		  (chan, t_uint), __VA_ARGS__))

static const struct type t_abilities = OUT(
	STRUCT(struct uapi_ptp_clock_caps, (max_adj, t_int), (n_alarm, t_int), (n_ext_ts, t_int),
	       (n_per_out, t_int), (pps, t_int), (n_pins, t_int), (cross_timestamping, t_int),
	       (adjust_phase, t_int), RESERVED(max_phase_adj, t_int), RESERVED(rsv, t_reserved)));
static const struct type t_offset =
	COMPLETED(STRUCT(struct uapi_ptp_sys_offset, GIVEN(n_samples, t_uint),
			 GIVEN(rsv, t_reserved, IF_NONZERO), FILLED(ts, HELD(show_samples))));
static const struct type t_extended = COMPLETED(
	STRUCT(struct uapi_ptp_sys_offset_extended, GIVEN(n_samples, t_uint),
	       GIVEN(clockid, t_clock, IF_NONZERO), GIVEN(rsv, t_reserved, IF_NONZERO),
	       FILLED(ts, ARRAY(ARRAY(t_moment, CONST(3)),
				SIBLING(struct uapi_ptp_sys_offset_extended, n_samples)))));
static const struct type t_precise =
	OUT(STRUCT(struct uapi_ptp_sys_offset_precise, (device, t_moment), (sys_realtime, t_moment),
		   (sys_monoraw, t_span), RESERVED(rsv, t_reserved)));
/* clang-format off */
const struct type t_ioctl_ptp = REQUESTS(t_ioctl_unknown,
	(PTP_EXTTS_REQUEST, STAMPING()),
	(PTP_EXTTS_REQUEST2, STAMPING(RESERVED(rsv, t_reserved))),
	(PTP_PEROUT_REQUEST, OUTPUTTING()),
	(PTP_PEROUT_REQUEST2, OUTPUTTING(RESERVED(rsv, OUTPUT(DUTY_CYCLE, t_none, t_reserved)))),
	(PTP_CLOCK_GETCAPS, t_abilities),
	(PTP_CLOCK_GETCAPS2, t_abilities),
	(PTP_ENABLE_PPS, t_hex_long),
	(PTP_ENABLE_PPS2, t_hex_long),
	(PTP_SYS_OFFSET, t_offset),
	(PTP_SYS_OFFSET2, t_offset),
	(PTP_SYS_OFFSET_EXTENDED, t_extended),
	(PTP_SYS_OFFSET_EXTENDED2, t_extended),
	(PTP_SYS_OFFSET_PRECISE, t_precise),
	(PTP_SYS_OFFSET_PRECISE2, t_precise),
	(PTP_PIN_GETFUNC, GET_PIN()),
	(PTP_PIN_GETFUNC2, GET_PIN(GIVEN(rsv, t_reserved, IF_NONZERO))),
	(PTP_PIN_SETFUNC, SET_PIN()),
	(PTP_PIN_SETFUNC2, SET_PIN(RESERVED(rsv, t_reserved))));
/* clang-format on */
