/* The ioctls of infrared remote controls (LIRC). */
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/lirc.h>

static const struct names modes =
	NAMES("LIRC_MODE_???", N(LIRC_MODE_RAW), N(LIRC_MODE_PULSE), N(LIRC_MODE_MODE2),
	      N(LIRC_MODE_SCANCODE), N(LIRC_MODE_LIRCCODE));
static const struct names features = NAMES(
	"LIRC_CAN_???", N(LIRC_CAN_SEND_RAW), N(LIRC_CAN_SEND_PULSE), N(LIRC_CAN_SEND_MODE2),
	N(LIRC_CAN_SEND_LIRCCODE), N(LIRC_CAN_SET_SEND_CARRIER), N(LIRC_CAN_SET_SEND_DUTY_CYCLE),
	N(LIRC_CAN_SET_TRANSMITTER_MASK), N(LIRC_CAN_REC_RAW), N(LIRC_CAN_REC_PULSE),
	N(LIRC_CAN_REC_MODE2), N(LIRC_CAN_REC_SCANCODE), N(LIRC_CAN_REC_LIRCCODE),
	N(LIRC_CAN_SET_REC_CARRIER), N(LIRC_CAN_SET_REC_CARRIER_RANGE), N(LIRC_CAN_SET_REC_TIMEOUT),
	N(LIRC_CAN_MEASURE_CARRIER), N(LIRC_CAN_USE_WIDEBAND_RECEIVER),
	N(LIRC_CAN_GET_REC_RESOLUTION));

static const struct type t_set = IN(t_uint);

/* clang-format off */
const struct type t_ioctl_infrared = REQUESTS(t_ioctl_unknown,
	(LIRC_GET_FEATURES, OUT(FLAGS(features))),
	(LIRC_GET_SEND_MODE, OUT(ENUM(modes))),
	(LIRC_GET_REC_MODE, OUT(ENUM(modes))),
	(LIRC_SET_SEND_MODE, IN(ENUM(modes))),
	(LIRC_SET_REC_MODE, IN(ENUM(modes))),
	(LIRC_SET_TRANSMITTER_MASK, IN(t_hex)),
	(LIRC_GET_REC_RESOLUTION, t_get_uint),
	(LIRC_GET_REC_TIMEOUT, t_get_uint),
	(LIRC_GET_MIN_TIMEOUT, t_get_uint),
	(LIRC_GET_MAX_TIMEOUT, t_get_uint),
	(LIRC_GET_LENGTH, t_get_uint),
	(LIRC_SET_SEND_CARRIER, t_set),
	(LIRC_SET_SEND_DUTY_CYCLE, t_set),
	(LIRC_SET_REC_CARRIER, t_set),
	(LIRC_SET_REC_CARRIER_RANGE, t_set),
	(LIRC_SET_REC_TIMEOUT, t_set),
	(LIRC_SET_REC_TIMEOUT_REPORTS, t_set),
	(LIRC_SET_MEASURE_CARRIER_MODE, t_set),
	(LIRC_SET_WIDEBAND_RECEIVER, t_set));
/* clang-format on */
