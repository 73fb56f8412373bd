/* The ioctls of video devices (V4L2). Those whose layout has a pointer are for 64-bit programs. */
#include "cmd/syscalls/table/uapi/video.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/ioctl/video_names.h"

#include <errno.h>

#include <linux/videodev2.h>

static const struct names abilities = NAMES(
	"V4L2_CAP_???", N(V4L2_CAP_VIDEO_CAPTURE), N(V4L2_CAP_VIDEO_OUTPUT),
	N(V4L2_CAP_VIDEO_OVERLAY), N(V4L2_CAP_VBI_CAPTURE), N(V4L2_CAP_VBI_OUTPUT),
	N(V4L2_CAP_SLICED_VBI_CAPTURE), N(V4L2_CAP_SLICED_VBI_OUTPUT), N(V4L2_CAP_RDS_CAPTURE),
	N(V4L2_CAP_VIDEO_OUTPUT_OVERLAY), N(V4L2_CAP_HW_FREQ_SEEK), N(V4L2_CAP_RDS_OUTPUT),
	N(V4L2_CAP_VIDEO_CAPTURE_MPLANE), N(V4L2_CAP_VIDEO_OUTPUT_MPLANE),
	N(V4L2_CAP_VIDEO_M2M_MPLANE), N(V4L2_CAP_VIDEO_M2M), N(V4L2_CAP_TUNER), N(V4L2_CAP_AUDIO),
	N(V4L2_CAP_RADIO), N(V4L2_CAP_MODULATOR), N(V4L2_CAP_SDR_CAPTURE),
	N(V4L2_CAP_EXT_PIX_FORMAT), N(V4L2_CAP_SDR_OUTPUT), N(V4L2_CAP_META_CAPTURE),
	N(V4L2_CAP_READWRITE), V(V4L2_CAP_EDID, 0x2000000), N(V4L2_CAP_STREAMING),
	N(V4L2_CAP_META_OUTPUT), N(V4L2_CAP_TOUCH), N(V4L2_CAP_IO_MC), N(V4L2_CAP_DEVICE_CAPS));
static const struct names buffer_types = NAMES(
	"V4L2_BUF_TYPE_???", N(V4L2_BUF_TYPE_VIDEO_CAPTURE), N(V4L2_BUF_TYPE_VIDEO_OUTPUT),
	N(V4L2_BUF_TYPE_VIDEO_OVERLAY), N(V4L2_BUF_TYPE_VBI_CAPTURE), N(V4L2_BUF_TYPE_VBI_OUTPUT),
	N(V4L2_BUF_TYPE_SLICED_VBI_CAPTURE), N(V4L2_BUF_TYPE_SLICED_VBI_OUTPUT),
	N(V4L2_BUF_TYPE_VIDEO_OUTPUT_OVERLAY), N(V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE),
	N(V4L2_BUF_TYPE_VIDEO_OUTPUT_MPLANE), N(V4L2_BUF_TYPE_SDR_CAPTURE),
	N(V4L2_BUF_TYPE_SDR_OUTPUT), N(V4L2_BUF_TYPE_META_CAPTURE), N(V4L2_BUF_TYPE_META_OUTPUT));
static const struct names format_flags =
	NAMES("V4L2_FMT_FLAG_???", N(V4L2_FMT_FLAG_COMPRESSED), N(V4L2_FMT_FLAG_EMULATED),
	      N(V4L2_FMT_FLAG_CONTINUOUS_BYTESTREAM), N(V4L2_FMT_FLAG_DYN_RESOLUTION),
	      N(V4L2_FMT_FLAG_ENC_CAP_FRAME_INTERVAL), N(V4L2_FMT_FLAG_CSC_COLORSPACE),
	      N(V4L2_FMT_FLAG_CSC_XFER_FUNC), N(V4L2_FMT_FLAG_CSC_YCBCR_ENC),
	      N(V4L2_FMT_FLAG_CSC_QUANTIZATION), V(V4L2_FMT_FLAG_META_LINE_BASED, 0x200));
static const struct names memories =
	NAMES("V4L2_MEMORY_???", N(V4L2_MEMORY_MMAP), N(V4L2_MEMORY_USERPTR),
	      N(V4L2_MEMORY_OVERLAY), N(V4L2_MEMORY_DMABUF));
static const struct names fields = NAMES(
	"V4L2_FIELD_???", N(V4L2_FIELD_ANY), N(V4L2_FIELD_NONE), N(V4L2_FIELD_TOP),
	N(V4L2_FIELD_BOTTOM), N(V4L2_FIELD_INTERLACED), N(V4L2_FIELD_SEQ_TB), N(V4L2_FIELD_SEQ_BT),
	N(V4L2_FIELD_ALTERNATE), N(V4L2_FIELD_INTERLACED_TB), N(V4L2_FIELD_INTERLACED_BT));
static const struct names colours =
	NAMES("V4L2_COLORSPACE_???", N(V4L2_COLORSPACE_DEFAULT), N(V4L2_COLORSPACE_SMPTE170M),
	      N(V4L2_COLORSPACE_SMPTE240M), N(V4L2_COLORSPACE_REC709), N(V4L2_COLORSPACE_BT878),
	      N(V4L2_COLORSPACE_470_SYSTEM_M), N(V4L2_COLORSPACE_470_SYSTEM_BG),
	      N(V4L2_COLORSPACE_JPEG), N(V4L2_COLORSPACE_SRGB), N(V4L2_COLORSPACE_OPRGB),
	      N(V4L2_COLORSPACE_BT2020), N(V4L2_COLORSPACE_RAW), N(V4L2_COLORSPACE_DCI_P3));
static const struct names vbi_flags =
	NAMES("V4L2_VBI_???", N(V4L2_VBI_UNSYNC), N(V4L2_VBI_INTERLACED));
static const struct names services =
	NAMES("V4L2_SLICED_???", N(V4L2_SLICED_VBI_625), N(V4L2_SLICED_TELETEXT_B),
	      N(V4L2_SLICED_VPS), N(V4L2_SLICED_CAPTION_525), N(V4L2_SLICED_WSS_625));
static const struct names buffer_flags =
	NAMES("V4L2_BUF_FLAG_???", N(V4L2_BUF_FLAG_MAPPED), N(V4L2_BUF_FLAG_QUEUED),
	      N(V4L2_BUF_FLAG_DONE), N(V4L2_BUF_FLAG_KEYFRAME), N(V4L2_BUF_FLAG_PFRAME),
	      N(V4L2_BUF_FLAG_BFRAME), N(V4L2_BUF_FLAG_ERROR), N(V4L2_BUF_FLAG_IN_REQUEST),
	      N(V4L2_BUF_FLAG_TIMECODE), N(V4L2_BUF_FLAG_M2M_HOLD_CAPTURE_BUF),
	      N(V4L2_BUF_FLAG_PREPARED), N(V4L2_BUF_FLAG_NO_CACHE_INVALIDATE),
	      N(V4L2_BUF_FLAG_NO_CACHE_CLEAN), N(V4L2_BUF_FLAG_LAST), N(V4L2_BUF_FLAG_REQUEST_FD));
static const struct names stamp_kinds =
	NAMES("V4L2_BUF_FLAG_TIMESTAMP_???", N(V4L2_BUF_FLAG_TIMESTAMP_UNKNOWN),
	      N(V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC), N(V4L2_BUF_FLAG_TIMESTAMP_COPY));
static const struct names stamp_sources =
	NAMES("V4L2_BUF_FLAG_TSTAMP_SRC_???", N(V4L2_BUF_FLAG_TSTAMP_SRC_EOF),
	      N(V4L2_BUF_FLAG_TSTAMP_SRC_SOE));
static const struct names stream_abilities = NAMES("V4L2_CAP_???", N(V4L2_CAP_TIMEPERFRAME));
static const struct names stream_modes = NAMES("V4L2_MODE_???", N(V4L2_MODE_HIGHQUALITY));
static const struct names input_types = NAMES("V4L2_INPUT_TYPE_???", N(V4L2_INPUT_TYPE_TUNER),
					      N(V4L2_INPUT_TYPE_CAMERA), N(V4L2_INPUT_TYPE_TOUCH));
static const struct names tuner_types =
	NAMES("V4L2_TUNER_???", N(V4L2_TUNER_RADIO), N(V4L2_TUNER_ANALOG_TV),
	      N(V4L2_TUNER_DIGITAL_TV), N(V4L2_TUNER_SDR), N(V4L2_TUNER_RF));
static const struct names tuner_abilities = NAMES(
	"V4L2_TUNER_CAP_???", N(V4L2_TUNER_CAP_LOW), N(V4L2_TUNER_CAP_NORM),
	N(V4L2_TUNER_CAP_HWSEEK_BOUNDED), N(V4L2_TUNER_CAP_HWSEEK_WRAP), N(V4L2_TUNER_CAP_STEREO),
	N(V4L2_TUNER_CAP_LANG2), N(V4L2_TUNER_CAP_LANG1), N(V4L2_TUNER_CAP_RDS),
	N(V4L2_TUNER_CAP_RDS_BLOCK_IO), N(V4L2_TUNER_CAP_RDS_CONTROLS),
	N(V4L2_TUNER_CAP_FREQ_BANDS), N(V4L2_TUNER_CAP_HWSEEK_PROG_LIM), N(V4L2_TUNER_CAP_1HZ));
static const struct names subchannels =
	NAMES("V4L2_TUNER_SUB_???", N(V4L2_TUNER_SUB_MONO), N(V4L2_TUNER_SUB_STEREO),
	      N(V4L2_TUNER_SUB_LANG2), N(V4L2_TUNER_SUB_LANG1), N(V4L2_TUNER_SUB_RDS));
static const struct names audio_modes =
	NAMES("V4L2_TUNER_MODE_???", N(V4L2_TUNER_MODE_MONO), N(V4L2_TUNER_MODE_STEREO),
	      N(V4L2_TUNER_MODE_LANG2), N(V4L2_TUNER_MODE_LANG1), N(V4L2_TUNER_MODE_LANG1_LANG2));
static const struct names control_types =
	NAMES("V4L2_CTRL_TYPE_???", N(V4L2_CTRL_TYPE_INTEGER), N(V4L2_CTRL_TYPE_BOOLEAN),
	      N(V4L2_CTRL_TYPE_MENU), N(V4L2_CTRL_TYPE_BUTTON), N(V4L2_CTRL_TYPE_INTEGER64),
	      N(V4L2_CTRL_TYPE_CTRL_CLASS), N(V4L2_CTRL_TYPE_STRING), N(V4L2_CTRL_TYPE_BITMASK),
	      N(V4L2_CTRL_TYPE_INTEGER_MENU), N(V4L2_CTRL_TYPE_U8), N(V4L2_CTRL_TYPE_U16),
	      N(V4L2_CTRL_TYPE_U32), N(V4L2_CTRL_TYPE_AREA), V(V4L2_CTRL_TYPE_RECT, 0x107),
	      N(V4L2_CTRL_TYPE_HDR10_CLL_INFO), N(V4L2_CTRL_TYPE_HDR10_MASTERING_DISPLAY),
	      N(V4L2_CTRL_TYPE_H264_SPS), N(V4L2_CTRL_TYPE_H264_PPS),
	      N(V4L2_CTRL_TYPE_H264_SCALING_MATRIX), N(V4L2_CTRL_TYPE_H264_SLICE_PARAMS),
	      N(V4L2_CTRL_TYPE_H264_DECODE_PARAMS), N(V4L2_CTRL_TYPE_H264_PRED_WEIGHTS),
	      N(V4L2_CTRL_TYPE_FWHT_PARAMS), N(V4L2_CTRL_TYPE_VP8_FRAME),
	      N(V4L2_CTRL_TYPE_MPEG2_QUANTISATION), N(V4L2_CTRL_TYPE_MPEG2_SEQUENCE),
	      N(V4L2_CTRL_TYPE_MPEG2_PICTURE), N(V4L2_CTRL_TYPE_VP9_COMPRESSED_HDR),
	      N(V4L2_CTRL_TYPE_VP9_FRAME), N(V4L2_CTRL_TYPE_HEVC_SPS), N(V4L2_CTRL_TYPE_HEVC_PPS),
	      N(V4L2_CTRL_TYPE_HEVC_SLICE_PARAMS), N(V4L2_CTRL_TYPE_HEVC_SCALING_MATRIX),
	      N(V4L2_CTRL_TYPE_HEVC_DECODE_PARAMS), V(V4L2_CTRL_TYPE_HEVC_EXT_SPS_ST_RPS, 0x275),
	      V(V4L2_CTRL_TYPE_HEVC_EXT_SPS_LT_RPS, 0x276), V(V4L2_CTRL_TYPE_AV1_SEQUENCE, 0x280),
	      V(V4L2_CTRL_TYPE_AV1_TILE_GROUP_ENTRY, 0x281), V(V4L2_CTRL_TYPE_AV1_FRAME, 0x282),
	      V(V4L2_CTRL_TYPE_AV1_FILM_GRAIN, 0x283));
static const struct names control_flags =
	NAMES("V4L2_CTRL_FLAG_???", N(V4L2_CTRL_FLAG_DISABLED), N(V4L2_CTRL_FLAG_GRABBED),
	      N(V4L2_CTRL_FLAG_READ_ONLY), N(V4L2_CTRL_FLAG_UPDATE), N(V4L2_CTRL_FLAG_INACTIVE),
	      N(V4L2_CTRL_FLAG_SLIDER), N(V4L2_CTRL_FLAG_WRITE_ONLY), N(V4L2_CTRL_FLAG_VOLATILE),
	      N(V4L2_CTRL_FLAG_HAS_PAYLOAD), N(V4L2_CTRL_FLAG_EXECUTE_ON_WRITE),
	      N(V4L2_CTRL_FLAG_MODIFY_LAYOUT), N(V4L2_CTRL_FLAG_DYNAMIC_ARRAY),
	      V(V4L2_CTRL_FLAG_HAS_WHICH_MIN_MAX, 0x1000));
static const struct names next_flags =
	NAMES("V4L2_CTRL_FLAG_???", N(V4L2_CTRL_FLAG_NEXT_CTRL), N(V4L2_CTRL_FLAG_NEXT_COMPOUND));
static const struct names size_types =
	NAMES("V4L2_FRMSIZE_TYPE_???", N(V4L2_FRMSIZE_TYPE_DISCRETE),
	      N(V4L2_FRMSIZE_TYPE_CONTINUOUS), N(V4L2_FRMSIZE_TYPE_STEPWISE));
static const struct names interval_types =
	NAMES("V4L2_FRMIVAL_TYPE_???", N(V4L2_FRMIVAL_TYPE_DISCRETE),
	      N(V4L2_FRMIVAL_TYPE_CONTINUOUS), N(V4L2_FRMIVAL_TYPE_STEPWISE));

static void show_fourcc(struct decoder *d, uint64_t code)
{
	const char *name = names_find(&video_formats, code);

	if (decode_style(d) == CONST_RAW || d->json) {
		put_name(d, name, code);
		return;
	}
	put_raw(element(d), "v4l2_fourcc");
	put_open(d, GROUP_CALL);
	for (unsigned int shift = 0; shift < 32; shift += 8) {
		uint8_t c = code >> shift;

		put_open(d, GROUP_TEXT);
		put_rawf(d,
			 c < ' ' || c > '~'	? "'\\x%02x'" :
			 c == '\'' || c == '\\' ? "'\\%c'" :
						  "'%c'",
			 c);
		put_close(d);
	}
	put_close(d);
	put_comment(d, name);
}

static void show_fraction(struct decoder *d, const void *data, size_t size)
{
	put_open(d, GROUP_TEXT);
	put_rawf(d, "%u/%u", (uint32_t)load_uint(data, 4),
		 (uint32_t)load_uint((const char *)data + 4, 4));
	put_close(d);
}

static void show_buffer_flags(struct decoder *d, uint64_t flags)
{
	uint64_t rest =
		flags & ~(uint64_t)(V4L2_BUF_FLAG_TIMESTAMP_MASK | V4L2_BUF_FLAG_TSTAMP_SRC_MASK);

	if (decode_style(d) == CONST_RAW) {
		put_hex(d, flags);
		return;
	}
	put_open(d, GROUP_FLAGS);
	if (rest)
		put_flags(d, &buffer_flags, rest);
	put_enum(d, &stamp_kinds, flags & V4L2_BUF_FLAG_TIMESTAMP_MASK);
	put_enum(d, &stamp_sources, flags & V4L2_BUF_FLAG_TSTAMP_SRC_MASK);
	put_close(d);
}

/* A control without a name is shown by its place in its class. */
static void show_control(struct decoder *d, uint64_t id)
{
	const char *class = names_find(&video_control_classes, id & ~0xffffULL);

	if (!class || names_find(&video_controls, id)) {
		put_enum(d, &video_controls, id);
	} else if (put_symbolic(d, GROUP_TEXT, id, FORMAT_HEX)) {
		put_rawf(d, "%s+%#x", class, (uint16_t)id);
		put_close(d);
	}
}

static void show_queried_control(struct decoder *d, uint64_t id)
{
	uint64_t next = id & (V4L2_CTRL_FLAG_NEXT_CTRL | V4L2_CTRL_FLAG_NEXT_COMPOUND);

	if (!next || decode_style(d) == CONST_RAW) {
		show_control(d, id);
		return;
	}
	put_open(d, GROUP_FLAGS);
	put_flags(d, &next_flags, next);
	show_control(d, id - next);
	put_close(d);
}

static const struct type t_fourcc = CUSTOM(32, show_fourcc), t_fraction = HELD(show_fraction);
static const struct type t_type = ENUM(buffer_types), t_field = ENUM(fields),
			 t_memory = ENUM(memories);
static const struct type t_control = CUSTOM(32, show_control);
static const struct type t_rectangle = STRUCT(struct uapi_v4l2_rect, (left, t_int), (top, t_int),
					      (width, t_uint), (height, t_uint));

/* Formats */

static const struct type t_picture = STRUCT(
	struct uapi_v4l2_pix_format, (width, t_uint), (height, t_uint), (pixelformat, t_fourcc),
	(field, t_field), (bytesperline, t_uint), (sizeimage, t_uint), (colorspace, ENUM(colours)));
static const struct type t_plane =
	STRUCT(struct uapi_v4l2_plane_pix_format, (sizeimage, t_uint), (bytesperline, t_uint));
static const struct type t_planes =
	STRUCT(struct uapi_v4l2_pix_format_mplane, (width, t_uint), (height, t_uint),
	       (pixelformat, t_fourcc), (field, t_field), (colorspace, ENUM(colours)),
	       (plane_fmt, ARRAY(t_plane, SIBLING(struct uapi_v4l2_pix_format_mplane, num_planes))),
	       (num_planes, t_uint));
static const struct type t_clip = STRUCT(struct uapi_v4l2_clip, (c, t_rectangle));
static const struct type t_window =
	STRUCT(struct uapi_v4l2_window, (w, t_rectangle), (field, t_field), (chromakey, t_hex),
	       (clips, IN(ARRAY(t_clip, SIBLING(struct uapi_v4l2_window, clipcount)))),
	       (clipcount, t_uint), (bitmap, t_addr), (global_alpha, t_hex, .when = IF_NONZERO));
static const struct type t_vbi = STRUCT(
	struct uapi_v4l2_vbi_format, (sampling_rate, t_uint), (offset, t_uint),
	(samples_per_line, t_uint), (sample_format, t_fourcc), (start, ARRAY(t_int, CONST(2))),
	(count, ARRAY(t_uint, CONST(2))), (flags, FLAGS(vbi_flags)));
static const struct type t_sliced =
	STRUCT(struct uapi_v4l2_sliced_vbi_format, (service_set, FLAGS(services)),
	       (service_lines, ARRAY(ARRAY(t_hex16, CONST(24)), CONST(2))), (io_size, t_uint));
static const struct type t_radio =
	STRUCT(struct uapi_v4l2_sdr_format, (pixelformat, t_fourcc), (buffersize, t_uint));
static const struct type t_meta =
	STRUCT(struct uapi_v4l2_meta_format, (dataformat, t_fourcc), (buffersize, t_uint));

#define FORMAT(name, of, one, other, ...)                                                  \
	(fmt.name,                                                                         \
	 SWITCH(SIBLING(struct uapi_v4l2_format, type), t_none, (V4L2_BUF_TYPE_##one, of), \
		(V4L2_BUF_TYPE_##other, of)),                                              \
	 __VA_ARGS__)
#define FORMATS(...)                                                                             \
	STRUCT(struct uapi_v4l2_format, GIVEN(type, t_type),                                     \
	       FORMAT(pix, t_picture, VIDEO_CAPTURE, VIDEO_OUTPUT, __VA_ARGS__),                 \
	       FORMAT(pix_mp, t_planes, VIDEO_CAPTURE_MPLANE, VIDEO_OUTPUT_MPLANE, __VA_ARGS__), \
	       FORMAT(win, t_window, VIDEO_OVERLAY, VIDEO_OUTPUT_OVERLAY, __VA_ARGS__),          \
	       FORMAT(vbi, t_vbi, VBI_CAPTURE, VBI_OUTPUT, __VA_ARGS__),                         \
	       FORMAT(sliced, t_sliced, SLICED_VBI_CAPTURE, SLICED_VBI_OUTPUT, __VA_ARGS__),     \
	       FORMAT(sdr, t_radio, SDR_CAPTURE, SDR_OUTPUT, __VA_ARGS__),                       \
	       FORMAT(meta, t_meta, META_CAPTURE, META_OUTPUT, __VA_ARGS__))

static const struct type t_format = FORMATS(), t_get_format = FORMATS(.when = IF_EXITING);
static const struct type t_description =
	STRUCT(struct uapi_v4l2_fmtdesc, GIVEN(index, t_uint), GIVEN(type, t_type),
	       FILLED(flags, FLAGS(format_flags)), FILLED(description, t_chars),
	       FILLED(pixelformat, t_fourcc));

#define IF_TYPE(holder, value, of) \
	SWITCH(SIBLING(struct uapi_v4l2_##holder, type), t_none, (value, of))

static const struct type t_size =
	STRUCT(struct uapi_v4l2_frmsize_discrete, (width, t_uint), (height, t_uint));
static const struct type t_size_range = STRUCT(
	struct uapi_v4l2_frmsize_stepwise, (min_width, t_uint), (max_width, t_uint),
	(step_width, t_uint), (min_height, t_uint), (max_height, t_uint), (step_height, t_uint));
static const struct type t_sizes =
	STRUCT(struct uapi_v4l2_frmsizeenum, GIVEN(index, t_uint), GIVEN(pixel_format, t_fourcc),
	       FILLED(type, ENUM(size_types)),
	       FILLED(discrete, IF_TYPE(frmsizeenum, V4L2_FRMSIZE_TYPE_DISCRETE, t_size)),
	       FILLED(stepwise, IF_TYPE(frmsizeenum, V4L2_FRMSIZE_TYPE_STEPWISE, t_size_range)));
static const struct type t_interval_range =
	STRUCT(struct uapi_v4l2_frmival_stepwise, (min, t_fraction), (max, t_fraction),
	       (step, t_fraction));
static const struct type t_intervals =
	STRUCT(struct uapi_v4l2_frmivalenum, GIVEN(index, t_uint), GIVEN(pixel_format, t_fourcc),
	       GIVEN(width, t_uint), GIVEN(height, t_uint), FILLED(type, ENUM(interval_types)),
	       FILLED(discrete, IF_TYPE(frmivalenum, V4L2_FRMIVAL_TYPE_DISCRETE, t_fraction)),
	       FILLED(stepwise, SWITCH(SIBLING(struct uapi_v4l2_frmivalenum, type), t_none,
				       (V4L2_FRMIVAL_TYPE_STEPWISE, t_interval_range),
				       (V4L2_FRMIVAL_TYPE_CONTINUOUS, t_interval_range))));

/* A list that is empty or runs into unmapped memory is shown only once. */
static bool ends_well(struct decoder *d, uint64_t addr, uint32_t count, size_t each)
{
	char last;
	int err = 0;

	if (!addr || !count || addr + count * each < addr)
		return false;
	for (uint32_t i = 0; i < count && !err && (!i || !decode_enough(d, i - 1)); i++)
		err = decode_read(d, addr + (i + 1) * each - 1, &last, 1);
	return err != -EFAULT;
}

static void show_new_format(struct decoder *d, uint64_t addr)
{
	struct uapi_v4l2_format format;

	if (d->exiting && !d->error)
		put_target(put_arrow(d), &t_format, addr);
	else if (!d->exiting)
		d->half_shown = put_target(d, &t_format, addr) &&
				!decode_read(d, addr, &format, sizeof(format)) &&
				names_find(&buffer_types, format.type) &&
				((format.type != V4L2_BUF_TYPE_VIDEO_OVERLAY &&
				  format.type != V4L2_BUF_TYPE_VIDEO_OUTPUT_OVERLAY) ||
				 ends_well(d, format.fmt.win.clips, format.fmt.win.clipcount,
					   sizeof(struct uapi_v4l2_clip)));
}

/* Buffers */

/* The last member that is given comes back changed: {count=4 => 2}. */
static void put_answered(struct decoder *d, uint64_t addr, const struct type *type, size_t offset)
{
	uint32_t answer;

	if (d->exiting && d->saved[0] && !d->error &&
	    !decode_read(d, addr + offset, &answer, sizeof(answer)))
		put_value(put_arrow(d), type, answer);
	show_completed(d, addr);
}

static void show_request(struct decoder *d, uint64_t addr)
{
	put_answered(d, addr, &t_uint, offsetof(struct uapi_v4l2_requestbuffers, count));
}

static const struct type t_created =
	STRUCT(struct uapi_v4l2_create_buffers, (index, t_uint), (count, t_uint));

static void note_created(struct decoder *d)
{

	struct uapi_v4l2_create_buffers created;

	if (decode_terse(d) || decode_read(d, d->regs->args[2], &created, sizeof(created)))
		return;
	put_open(d, GROUP_NOTE);
	put_data(member(d, "created"), &t_created, &created, sizeof(created));
	put_close(d);
}

static void show_buffer(struct decoder *d, uint64_t addr)
{
	struct uapi_v4l2_buffer buffer;

	if (d->exiting && d->saved[0] && !d->error &&
	    !decode_read(d, addr, &buffer, sizeof(buffer))) {
		put_fields(d, d->arguments.list[2].type->target, &buffer, sizeof(buffer));
		put_more(d);
		put_close(d);
	} else {
		show_completed(d, addr);
	}
}

#define IF_MEMORY(kind, of) \
	SWITCH(SIBLING(struct uapi_v4l2_buffer, memory), t_none, (V4L2_MEMORY_##kind, of))
#define BUFFER(index_when, ...)                                                               \
	INOUT(STRUCT(struct uapi_v4l2_buffer, GIVEN(type, t_type),                            \
		     (index, t_uint, .when = (index_when)), FILLED(memory, t_memory),         \
		     FILLED(m.offset, IF_MEMORY(MMAP, t_hex)),                                \
		     FILLED(m.userptr, IF_MEMORY(USERPTR, t_addr)), FILLED(length, t_uint),   \
		     FILLED(bytesused, t_uint), FILLED(flags, CUSTOM(32, show_buffer_flags)), \
		     __VA_ARGS__),                                                            \
	      .show = show_buffer)

static const struct result r_created = { &t_ulong, note_created };
static const struct type t_request = STRUCT(struct uapi_v4l2_requestbuffers, GIVEN(type, t_type),
					    GIVEN(memory, t_memory), GIVEN(count, t_uint));
static const struct type t_create = STRUCT(struct uapi_v4l2_create_buffers, (count, t_uint),
					   (memory, t_memory), (format, t_format));
static const struct type t_buffer = BUFFER(IF_ENTERING),
			 t_dequeued = BUFFER(IF_EXITING, FILLED(timestamp, t_timeval));

struct frame_buffer {
	uint32_t capability, flags;
	uint64_t base;
	uint32_t fmt[8];
};

static const struct type t_frame_buffer =
	STRUCT(struct frame_buffer, (capability, t_hex), (flags, t_hex), (base, t_addr));

/* Controls */

static void show_setting(struct decoder *d, uint64_t addr)
{
	put_answered(d, addr, &t_int, offsetof(struct uapi_v4l2_control, value));
}

/* With a flag that asks for the next control, the kernel says which that is. */
static void show_query(struct decoder *d, uint64_t addr)
{
	uint32_t id;

	if (!d->error && !decode_read(d, addr, &id, sizeof(id))) {
		if (d->exiting && d->saved[0] && id != d->saved[1])
			show_control(put_arrow(d), id);
		d->saved[1] = id;
	}
	show_completed(d, addr);
}

#define QUERY(tag, ...)                                                                      \
	INOUT(STRUCT(struct uapi_v4l2_##tag, GIVEN(id, CUSTOM(32, show_queried_control)),    \
		     FILLED(type, ENUM(control_types)), FILLED(name, t_chars),               \
		     FILLED(minimum, t_int, IF_VERBOSE), FILLED(maximum, t_int, IF_VERBOSE), \
		     __VA_ARGS__, FILLED(reserved, t_reserved, IF_VERBOSE | IF_NONZERO)),    \
	      .show = show_query)
#define DETAIL(name, of) FILLED(name, of, IF_VERBOSE)
#define IF_SIZED(with, without) \
	SWITCH(SIBLING(struct uapi_v4l2_ext_control, size), with, (0, without))

static const struct type t_query =
	QUERY(queryctrl, DETAIL(step, t_int), DETAIL(default_value, t_int),
	      DETAIL(flags, FLAGS(control_flags)));
static const struct type t_query_extended =
	QUERY(query_ext_ctrl, DETAIL(step, t_u64), DETAIL(default_value, t_int),
	      DETAIL(flags, FLAGS(control_flags)), DETAIL(elem_size, t_uint), DETAIL(elems, t_uint),
	      DETAIL(nr_of_dims, t_uint),
	      DETAIL(dims, ARRAY(t_uint, SIBLING(struct uapi_v4l2_query_ext_ctrl, nr_of_dims))));
static const struct type t_get_control =
	STRUCT(struct uapi_v4l2_control, GIVEN(id, t_control), FILLED(value, t_int));
static const struct type t_set_control =
	STRUCT(struct uapi_v4l2_control, GIVEN(id, t_control), GIVEN(value, t_int));
static const struct type t_extended =
	STRUCT(struct uapi_v4l2_ext_control, (id, t_control), (size, t_uint),
	       (string, IF_SIZED(IN(BYTES(SIBLING(struct uapi_v4l2_ext_control, size))), t_none)),
	       (value, IF_SIZED(t_none, t_int)), (value64, IF_SIZED(t_none, t_s64)));
static const struct type t_controls =
	STRUCT(struct uapi_v4l2_ext_controls,
	       (controls, IN(ARRAY(t_extended, SIBLING(struct uapi_v4l2_ext_controls, count)))));

/* Values that are set are shown before and after. A failure says which control it was about. */
static void show_controls(struct decoder *d, uint64_t addr)
{
	bool get = (uint32_t)d->regs->args[1] == VIDIOC_G_EXT_CTRLS;
	struct uapi_v4l2_ext_controls list;

	if (!d->exiting && get)
		return;
	if (!decode_fetch_always(d->exiting && !get ? put_arrow(d) : d, addr, &list,
				 sizeof(list))) {
		d->half_shown = false;
		return;
	}
	put_open(d, GROUP_STRUCT);
	if (get || !d->exiting) {
		put_enum(member(d, "ctrl_class"), &video_control_classes, list.ctrl_class);
		put_uint(member(d, "count"), list.count);
	}
	d->half_shown = !d->exiting && ends_well(d, list.controls, list.count,
						 sizeof(struct uapi_v4l2_ext_control));
	if (list.count)
		put_fields(d, &t_controls, &list, sizeof(list));
	if (list.count && d->error)
		put_uint(member(d, "error_idx"), list.error_idx);
	put_close(d);
}

/* Devices */

static const struct type t_abilities =
	STRUCT(struct uapi_v4l2_capability, (driver, t_chars), (card, t_chars), (bus_info, t_chars),
	       (version, t_kernel_version), (capabilities, FLAGS(abilities)),
	       (device_caps, FLAGS(abilities), .when = IF_NONZERO));
static const struct type t_capture =
	STRUCT(struct uapi_v4l2_captureparm, (capability, FLAGS(stream_abilities)),
	       (capturemode, FLAGS(stream_modes)), (timeperframe, t_fraction),
	       (extendedmode, t_hex), (readbuffers, t_uint));
static const struct type t_output =
	STRUCT(struct uapi_v4l2_outputparm, (capability, FLAGS(stream_abilities)),
	       (outputmode, FLAGS(stream_modes)), (timeperframe, t_fraction), (extendedmode, t_hex),
	       (writebuffers, t_uint));

#define STREAM(...)                                                                        \
	STRUCT(struct uapi_v4l2_streamparm, GIVEN(type, t_type),                           \
	       (parm.capture, IF_TYPE(streamparm, V4L2_BUF_TYPE_VIDEO_CAPTURE, t_capture), \
		__VA_ARGS__),                                                              \
	       (parm.output, IF_TYPE(streamparm, V4L2_BUF_TYPE_VIDEO_OUTPUT, t_output),    \
		__VA_ARGS__))
#define TUNER(...)                                                                                 \
	STRUCT(struct uapi_v4l2_tuner, GIVEN(index, t_uint), (name, t_chars, __VA_ARGS__),         \
	       (type, ENUM(tuner_types), __VA_ARGS__),                                             \
	       (capability, FLAGS(tuner_abilities), __VA_ARGS__), (rangelow, t_uint, __VA_ARGS__), \
	       (rangehigh, t_uint, __VA_ARGS__), (rxsubchans, FLAGS(subchannels), __VA_ARGS__),    \
	       (audmode, ENUM(audio_modes), __VA_ARGS__), (signal, t_int, __VA_ARGS__),            \
	       (afc, t_int, __VA_ARGS__))

static const struct type t_stream = STREAM();

static void show_new_stream(struct decoder *d, uint64_t addr)
{
	uint32_t type;

	if (!d->exiting)
		d->half_shown =
			put_target(d, &t_stream, addr) &&
			!decode_read(d, addr, &type, sizeof(type)) &&
			(type == V4L2_BUF_TYPE_VIDEO_CAPTURE || type == V4L2_BUF_TYPE_VIDEO_OUTPUT);
	else if (!d->error)
		put_target(put_arrow(d), &t_stream, addr);
}

static const struct type t_standard =
	STRUCT(struct uapi_v4l2_standard, GIVEN(index, t_uint), FILLED(name, t_chars),
	       FILLED(frameperiod, t_fraction), FILLED(framelines, t_uint));
static const struct type t_input = STRUCT(struct uapi_v4l2_input, GIVEN(index, t_uint),
					  FILLED(name, t_chars), FILLED(type, ENUM(input_types)));
static const struct type t_crop_limits =
	STRUCT(struct uapi_v4l2_cropcap, GIVEN(type, t_type), FILLED(bounds, t_rectangle),
	       FILLED(defrect, t_rectangle), FILLED(pixelaspect, t_fraction));
static const struct type t_controls_request =
	INOUT(t_controls, .flags = TYPE_ON_ERROR, .show = show_controls);

/* clang-format off */
const struct type t_ioctl_video = REQUESTS(t_ioctl_unknown,
	(VIDIOC_QUERYCAP, OUT(t_abilities)),
	(VIDIOC_ENUM_FMT, COMPLETED(t_description)),
	(VIDIOC_ENUM_FRAMESIZES, COMPLETED(t_sizes)),
	(VIDIOC_ENUM_FRAMEINTERVALS, COMPLETED(t_intervals)),
	(VIDIOC_G_FMT, COMPLETED(t_get_format), ONLY_64),
	(VIDIOC_S_FMT, INOUT(t_format, .show = show_new_format), ONLY_64),
	(VIDIOC_TRY_FMT, INOUT(t_format, .show = show_new_format), ONLY_64),
	(VIDIOC_REQBUFS, INOUT(t_request, .show = show_request)),
	(VIDIOC_CREATE_BUFS, IN_AGAIN(t_create), &r_created, ONLY_64),
	(VIDIOC_QUERYBUF, t_buffer, ONLY_64),
	(VIDIOC_QBUF, t_buffer, ONLY_64),
	(VIDIOC_DQBUF, t_dequeued, ONLY_64),
	(VIDIOC_G_FBUF, OUT(t_frame_buffer), ONLY_64),
	(VIDIOC_S_FBUF, IN(t_frame_buffer), ONLY_64),
	(VIDIOC_STREAMON, IN(t_type)),
	(VIDIOC_STREAMOFF, IN(t_type)),
	(VIDIOC_QUERYCTRL, t_query),
	(VIDIOC_QUERY_EXT_CTRL, t_query_extended),
	(VIDIOC_G_CTRL, COMPLETED(t_get_control)),
	(VIDIOC_S_CTRL, INOUT(t_set_control, .show = show_setting)),
	(VIDIOC_G_EXT_CTRLS, t_controls_request, ONLY_64),
	(VIDIOC_S_EXT_CTRLS, t_controls_request, ONLY_64),
	(VIDIOC_TRY_EXT_CTRLS, t_controls_request, ONLY_64),
	(VIDIOC_G_PARM, COMPLETED(STREAM(.when = IF_EXITING))),
	(VIDIOC_S_PARM, INOUT(t_stream, .show = show_new_stream)),
	(VIDIOC_G_TUNER, COMPLETED(TUNER(.when = IF_EXITING))),
	(VIDIOC_S_TUNER, INOUT(TUNER())),
	(VIDIOC_G_STD, OUT(t_hex64)),
	(VIDIOC_S_STD, IN(t_hex64)),
	(VIDIOC_ENUMSTD, COMPLETED(t_standard), ONLY_64),
	(VIDIOC_ENUMINPUT, COMPLETED(t_input), ONLY_64),
	(VIDIOC_G_INPUT, t_get_uint),
	(VIDIOC_S_INPUT, IN(t_uint)),
	(VIDIOC_CROPCAP, COMPLETED(t_crop_limits)),
	(VIDIOC_G_CROP, COMPLETED(STRUCT(struct uapi_v4l2_crop,
		GIVEN(type, t_type), FILLED(c, t_rectangle)))),
	(VIDIOC_S_CROP, IN(STRUCT(struct uapi_v4l2_crop, (type, t_type), (c, t_rectangle)))));
/* clang-format on */
