/* The structures of the requests of real-time and PTP clocks, as of Linux 6.12. */
#pragma once

#include <stdint.h>

struct uapi_rtc_time {
	int32_t tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst;
};

struct uapi_rtc_wkalrm {
	uint8_t enabled, pending;
	struct uapi_rtc_time time;
};

struct uapi_rtc_param {
	uint64_t param;
	union {
		uint64_t uvalue;
		int64_t svalue;
		uint64_t ptr;
	};
	uint32_t index, __pad;
};

struct uapi_ptp_clock_time {
	int64_t sec;
	uint32_t nsec, reserved;
};

struct uapi_ptp_extts_request {
	uint32_t index, flags, rsv[2];
};

struct uapi_ptp_perout_request {
	union {
		struct uapi_ptp_clock_time start, phase;
	};
	struct uapi_ptp_clock_time period;
	uint32_t index, flags;
	union {
		struct uapi_ptp_clock_time on;
		uint32_t rsv[4];
	};
};

struct uapi_ptp_sys_offset {
	uint32_t n_samples, rsv[3];
	struct uapi_ptp_clock_time ts[51];
};

struct uapi_ptp_sys_offset_extended {
	uint32_t n_samples;
	int32_t clockid;
	uint32_t rsv[2];
	struct uapi_ptp_clock_time ts[25][3];
};

struct uapi_ptp_sys_offset_precise {
	struct uapi_ptp_clock_time device, sys_realtime, sys_monoraw;
	uint32_t rsv[4];
};

struct uapi_ptp_pin_desc {
	char name[64];
	uint32_t index, func, chan, rsv[5];
};

struct uapi_ptp_clock_caps {
	int32_t max_adj, n_alarm, n_ext_ts, n_per_out, pps, n_pins, cross_timestamping,
		adjust_phase, max_phase_adj, rsv[11];
};
