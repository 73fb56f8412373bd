/* The structures of the video devices' requests, for 64-bit programs, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_v4l2_capability {
	uint8_t driver[16], card[32], bus_info[32];
	uint32_t version, capabilities, device_caps, reserved[3];
};

struct uapi_v4l2_fmtdesc {
	uint32_t index, type, flags;
	uint8_t description[32];
	uint32_t pixelformat, mbus_code, reserved[3];
};

struct uapi_v4l2_rect {
	int32_t left, top;
	uint32_t width, height;
};

struct uapi_v4l2_fract {
	uint32_t numerator, denominator;
};

struct uapi_v4l2_pix_format {
	uint32_t width, height, pixelformat, field, bytesperline, sizeimage, colorspace, priv,
		flags;
	union {
		uint32_t ycbcr_enc, hsv_enc;
	};
	uint32_t quantization, xfer_func;
};

struct uapi_v4l2_plane_pix_format {
	uint32_t sizeimage, bytesperline;
	uint16_t reserved[6];
} __attribute__((packed));

struct uapi_v4l2_pix_format_mplane {
	uint32_t width, height, pixelformat, field, colorspace;
	struct uapi_v4l2_plane_pix_format plane_fmt[8];
	uint8_t num_planes, flags;
	union {
		uint8_t ycbcr_enc, hsv_enc;
	};
	uint8_t quantization, xfer_func, reserved[7];
} __attribute__((packed));

struct uapi_v4l2_clip {
	struct uapi_v4l2_rect c;
	uint64_t next;
};

struct uapi_v4l2_window {
	struct uapi_v4l2_rect w;
	uint32_t field, chromakey;
	uint64_t clips;
	uint32_t clipcount;
	uint64_t bitmap;
	uint8_t global_alpha;
};

struct uapi_v4l2_vbi_format {
	uint32_t sampling_rate, offset, samples_per_line, sample_format;
	int32_t start[2];
	uint32_t count[2], flags, reserved[2];
};

struct uapi_v4l2_sliced_vbi_format {
	uint16_t service_set, service_lines[2][24];
	uint32_t io_size, reserved[2];
};

struct uapi_v4l2_sdr_format {
	uint32_t pixelformat, buffersize;
	uint8_t reserved[24];
} __attribute__((packed));

struct uapi_v4l2_meta_format {
	uint32_t dataformat, buffersize;
} __attribute__((packed));

struct uapi_v4l2_format {
	uint32_t type;
	union {
		struct uapi_v4l2_pix_format pix;
		struct uapi_v4l2_pix_format_mplane pix_mp;
		struct uapi_v4l2_window win;
		struct uapi_v4l2_vbi_format vbi;
		struct uapi_v4l2_sliced_vbi_format sliced;
		struct uapi_v4l2_sdr_format sdr;
		struct uapi_v4l2_meta_format meta;
		uint8_t raw_data[200];
	} fmt;
};

struct uapi_v4l2_requestbuffers {
	uint32_t count, type, memory, capabilities;
	uint8_t flags, reserved[3];
};

struct uapi_v4l2_timecode {
	uint32_t type, flags;
	uint8_t frames, seconds, minutes, hours, userbits[4];
};

struct uapi_v4l2_buffer {
	uint32_t index, type, bytesused, flags, field;
	struct {
		int64_t tv_sec, tv_usec;
	} timestamp;
	struct uapi_v4l2_timecode timecode;
	uint32_t sequence, memory;
	union {
		uint32_t offset;
		uint64_t userptr;
		uint64_t planes;
		int32_t fd;
	} m;
	uint32_t length, reserved2;
	union {
		int32_t request_fd;
		uint32_t reserved;
	};
};

struct uapi_v4l2_captureparm {
	uint32_t capability, capturemode;
	struct uapi_v4l2_fract timeperframe;
	uint32_t extendedmode, readbuffers, reserved[4];
};

struct uapi_v4l2_outputparm {
	uint32_t capability, outputmode;
	struct uapi_v4l2_fract timeperframe;
	uint32_t extendedmode, writebuffers, reserved[4];
};

struct uapi_v4l2_streamparm {
	uint32_t type;
	union {
		struct uapi_v4l2_captureparm capture;
		struct uapi_v4l2_outputparm output;
		uint8_t raw_data[200];
	} parm;
};

struct uapi_v4l2_standard {
	uint32_t index;
	uint64_t id;
	uint8_t name[24];
	struct uapi_v4l2_fract frameperiod;
	uint32_t framelines, reserved[4];
};

struct uapi_v4l2_input {
	uint32_t index;
	uint8_t name[32];
	uint32_t type, audioset, tuner;
	uint64_t std;
	uint32_t status, capabilities, reserved[3];
};

struct uapi_v4l2_control {
	uint32_t id;
	int32_t value;
};

struct uapi_v4l2_ext_control {
	uint32_t id, size, reserved2[1];
	union {
		int32_t value;
		int64_t value64;
		uint64_t string;
		uint64_t ptr;
	};
} __attribute__((packed));

struct uapi_v4l2_ext_controls {
	union {
		uint32_t ctrl_class, which;
	};
	uint32_t count, error_idx;
	int32_t request_fd;
	uint32_t reserved[1];
	uint64_t controls;
};

struct uapi_v4l2_tuner {
	uint32_t index;
	uint8_t name[32];
	uint32_t type, capability, rangelow, rangehigh, rxsubchans, audmode;
	int32_t signal, afc;
	uint32_t reserved[4];
};

struct uapi_v4l2_queryctrl {
	uint32_t id, type;
	uint8_t name[32];
	int32_t minimum, maximum, step, default_value;
	uint32_t flags, reserved[2];
};

struct uapi_v4l2_query_ext_ctrl {
	uint32_t id, type;
	char name[32];
	int64_t minimum, maximum;
	uint64_t step;
	int64_t default_value;
	uint32_t flags, elem_size, elems, nr_of_dims, dims[4], reserved[32];
};

struct uapi_v4l2_cropcap {
	uint32_t type;
	struct uapi_v4l2_rect bounds, defrect;
	struct uapi_v4l2_fract pixelaspect;
};

struct uapi_v4l2_crop {
	uint32_t type;
	struct uapi_v4l2_rect c;
};

struct uapi_v4l2_frmsize_discrete {
	uint32_t width, height;
};

struct uapi_v4l2_frmsize_stepwise {
	uint32_t min_width, max_width, step_width, min_height, max_height, step_height;
};

struct uapi_v4l2_frmsizeenum {
	uint32_t index, pixel_format, type;
	union {
		struct uapi_v4l2_frmsize_discrete discrete;
		struct uapi_v4l2_frmsize_stepwise stepwise;
	};
	uint32_t reserved[2];
};

struct uapi_v4l2_frmival_stepwise {
	struct uapi_v4l2_fract min, max, step;
};

struct uapi_v4l2_frmivalenum {
	uint32_t index, pixel_format, width, height, type;
	union {
		struct uapi_v4l2_fract discrete;
		struct uapi_v4l2_frmival_stepwise stepwise;
	};
	uint32_t reserved[2];
};

struct uapi_v4l2_create_buffers {
	uint32_t index, count, memory;
	struct uapi_v4l2_format format;
	uint32_t capabilities, flags, reserved[6];
};
