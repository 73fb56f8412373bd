/* The ioctls of GPIO chips and their lines, in both versions. */
#include "cmd/syscalls/table/uapi/gpio.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/gpio.h>

static const struct names line_flags =
	NAMES("GPIOLINE_FLAG_???", N(GPIOLINE_FLAG_KERNEL), N(GPIOLINE_FLAG_IS_OUT),
	      N(GPIOLINE_FLAG_ACTIVE_LOW), N(GPIOLINE_FLAG_OPEN_DRAIN),
	      N(GPIOLINE_FLAG_OPEN_SOURCE), N(GPIOLINE_FLAG_BIAS_PULL_UP),
	      N(GPIOLINE_FLAG_BIAS_PULL_DOWN), N(GPIOLINE_FLAG_BIAS_DISABLE));
static const struct names handle_flags =
	NAMES("GPIOHANDLE_REQUEST_???", N(GPIOHANDLE_REQUEST_INPUT), N(GPIOHANDLE_REQUEST_OUTPUT),
	      N(GPIOHANDLE_REQUEST_ACTIVE_LOW), N(GPIOHANDLE_REQUEST_OPEN_DRAIN),
	      N(GPIOHANDLE_REQUEST_OPEN_SOURCE), N(GPIOHANDLE_REQUEST_BIAS_PULL_UP),
	      N(GPIOHANDLE_REQUEST_BIAS_PULL_DOWN), N(GPIOHANDLE_REQUEST_BIAS_DISABLE));
static const struct names event_flags =
	NAMES("GPIOEVENT_REQUEST_???", N(GPIOEVENT_REQUEST_BOTH_EDGES),
	      N(GPIOEVENT_REQUEST_RISING_EDGE), N(GPIOEVENT_REQUEST_FALLING_EDGE));
static const struct names v2_flags = NAMES(
	"GPIO_V2_LINE_FLAG_???", N(GPIO_V2_LINE_FLAG_USED), N(GPIO_V2_LINE_FLAG_ACTIVE_LOW),
	N(GPIO_V2_LINE_FLAG_INPUT), N(GPIO_V2_LINE_FLAG_OUTPUT), N(GPIO_V2_LINE_FLAG_EDGE_RISING),
	N(GPIO_V2_LINE_FLAG_EDGE_FALLING), N(GPIO_V2_LINE_FLAG_OPEN_DRAIN),
	N(GPIO_V2_LINE_FLAG_OPEN_SOURCE), N(GPIO_V2_LINE_FLAG_BIAS_PULL_UP),
	N(GPIO_V2_LINE_FLAG_BIAS_PULL_DOWN), N(GPIO_V2_LINE_FLAG_BIAS_DISABLED),
	N(GPIO_V2_LINE_FLAG_EVENT_CLOCK_REALTIME), N(GPIO_V2_LINE_FLAG_EVENT_CLOCK_HTE));

struct line {
	uint32_t offset;
};

#define EACH_LINE(of) ARRAY(of, SIBLING(struct uapi_gpiohandle_request, lines))

static const struct type t_chip =
	STRUCT(struct uapi_gpiochip_info, (name, t_chars), (label, t_chars), (lines, t_uint));
static const struct type t_line =
	STRUCT(struct uapi_gpioline_info, GIVEN(line_offset, t_uint),
	       FILLED(flags, FLAGS(line_flags)), FILLED(name, t_chars), FILLED(consumer, t_chars));
static const struct type t_handle = STRUCT(
	struct uapi_gpiohandle_request, GIVEN(lines, t_uint), GIVEN(lineoffsets, EACH_LINE(t_uint)),
	GIVEN(flags, FLAGS(handle_flags)), GIVEN(default_values, EACH_LINE(t_u8)),
	GIVEN(consumer_label, t_chars), FILLED(fd, t_fd));
static const struct type t_event =
	STRUCT(struct uapi_gpioevent_request, GIVEN(lineoffset, t_uint),
	       GIVEN(handleflags, FLAGS(handle_flags)), GIVEN(eventflags, FLAGS(event_flags)),
	       GIVEN(consumer_label, t_chars), FILLED(fd, t_fd));
static const struct type t_levels = ARRAY(t_u8, CONST(GPIOHANDLES_MAX));
static const struct type t_values = STRUCT(struct uapi_gpiohandle_data, (values, t_levels));
static const struct type t_config = STRUCT(
	struct uapi_gpiohandle_config, (flags, FLAGS(handle_flags)), (default_values, t_levels));

/* A known attribute is shown by its value alone. */
static void put_attribute(struct decoder *d, const struct uapi_gpio_v2_line_attribute *attr,
			  bool nested)
{
	switch (attr->padding ? 0 : attr->id) {
	case GPIO_V2_LINE_ATTR_ID_FLAGS:
		put_flags(member(d, "flags"), &v2_flags, attr->flags);
		break;
	case GPIO_V2_LINE_ATTR_ID_OUTPUT_VALUES:
		put_hex(member(d, "values"), attr->values);
		break;
	case GPIO_V2_LINE_ATTR_ID_DEBOUNCE:
		put_uint(member(d, "debounce_period_us"), attr->debounce_period_us);
		break;
	default:
		if (nested)
			put_open(member(d, "attr"), GROUP_STRUCT);
		put_uint(member(d, "id"), attr->id);
		if (attr->padding)
			put_hex(member(d, "padding"), attr->padding);
		put_hex(member(d, "data"), attr->values);
		if (nested)
			put_close(d);
	}
}

static void show_attribute(struct decoder *d, const void *data, size_t size)
{
	struct uapi_gpio_v2_line_config_attribute setting;
	bool masked = size == sizeof(setting);

	load_padded(&setting, sizeof(setting), data, size);
	put_open(d, GROUP_STRUCT);
	put_attribute(d, &setting.attr, masked);
	if (masked)
		put_hex(member(d, "mask"), setting.mask);
	put_close(d);
}

#define ATTRIBUTES(holder, each)                       \
	IF_ANY(SIBLING(holder, num_attrs), UINT32_MAX, \
	       ARRAY(OPAQUE(each, show_attribute), SIBLING(holder, num_attrs)))

static const struct type t_v2_line =
	STRUCT(struct uapi_gpio_v2_line_info, GIVEN(offset, t_uint), FILLED(name, t_chars),
	       FILLED(consumer, t_chars), FILLED(flags, FLAGS(v2_flags)), FILLED(num_attrs, t_uint),
	       FILLED(attrs, ATTRIBUTES(struct uapi_gpio_v2_line_info,
					struct uapi_gpio_v2_line_attribute)),
	       FILLED(padding, t_reserved, IF_NONZERO));
static const struct type t_v2_config =
	STRUCT(struct uapi_gpio_v2_line_config, (flags, FLAGS(v2_flags)), (num_attrs, t_uint),
	       RESERVED(padding, t_reserved),
	       (attrs, ATTRIBUTES(struct uapi_gpio_v2_line_config,
				  struct uapi_gpio_v2_line_config_attribute)));
static const struct type t_v2_request =
	STRUCT(struct uapi_gpio_v2_line_request, GIVEN(num_lines, t_uint),
	       GIVEN(offsets, ARRAY(t_uint, SIBLING(struct uapi_gpio_v2_line_request, num_lines))),
	       GIVEN(consumer, t_chars), GIVEN(config, t_v2_config),
	       GIVEN(event_buffer_size, t_uint, IF_NONZERO), GIVEN(padding, t_reserved, IF_NONZERO),
	       FILLED(fd, t_fd));
static const struct type t_v2_get =
	STRUCT(struct uapi_gpio_v2_line_values, GIVEN(mask, t_hex), FILLED(bits, t_hex));
static const struct type t_v2_set =
	STRUCT(struct uapi_gpio_v2_line_values, (bits, t_hex), (mask, t_hex));

/* clang-format off */
const struct type t_ioctl_gpio = REQUESTS(t_ioctl_unknown,
	(GPIO_GET_CHIPINFO_IOCTL, OUT(t_chip)),
	(GPIO_GET_LINEINFO_IOCTL, INOUT(t_line)),
	(GPIO_GET_LINEINFO_WATCH_IOCTL, INOUT(t_line)),
	(GPIO_GET_LINEINFO_UNWATCH_IOCTL, IN(STRUCT(struct line, (offset, t_uint)))),
	(GPIO_GET_LINEHANDLE_IOCTL, INOUT(t_handle)),
	(GPIO_GET_LINEEVENT_IOCTL, INOUT(t_event)),
	(GPIOHANDLE_GET_LINE_VALUES_IOCTL, OUT(t_values)),
	(GPIOHANDLE_SET_LINE_VALUES_IOCTL, IN(t_values)),
	(GPIOHANDLE_SET_CONFIG_IOCTL, IN(t_config)),
	(GPIO_V2_GET_LINEINFO_IOCTL, INOUT(t_v2_line)),
	(GPIO_V2_GET_LINEINFO_WATCH_IOCTL, INOUT(t_v2_line)),
	(GPIO_V2_GET_LINE_IOCTL, INOUT(t_v2_request)),
	(GPIO_V2_LINE_GET_VALUES_IOCTL, INOUT(t_v2_get)),
	(GPIO_V2_LINE_SET_VALUES_IOCTL, IN(t_v2_set)),
	(GPIO_V2_LINE_SET_CONFIG_IOCTL, IN(t_v2_config)));
/* clang-format on */
