/* Small sets of ioctls that ordinary programs use: namespaces, userfaultfd, clocks and the like. */
#include "core/syscalls/families/ioctl.h"
#include "core/syscalls/uapi/ioctl.h"

#include <linux/inotify.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <linux/rtc.h>
#include <linux/userfaultfd.h>
#include <linux/watchdog.h>

static void note_namespace(struct decoder *d)
{
	put_note_word(d, "type", names_find(t_clone_namespaces.names, d->regs->ret));
}

static const struct result r_namespace = { &t_ulong, note_namespace };

static const struct names fault_features =
	NAMES("UFFD_FEATURE_???", N(UFFD_FEATURE_PAGEFAULT_FLAG_WP), N(UFFD_FEATURE_EVENT_FORK),
	      N(UFFD_FEATURE_EVENT_REMAP), N(UFFD_FEATURE_EVENT_REMOVE),
	      N(UFFD_FEATURE_MISSING_HUGETLBFS), N(UFFD_FEATURE_MISSING_SHMEM),
	      N(UFFD_FEATURE_EVENT_UNMAP), N(UFFD_FEATURE_SIGBUS), N(UFFD_FEATURE_THREAD_ID),
	      N(UFFD_FEATURE_MINOR_HUGETLBFS), N(UFFD_FEATURE_MINOR_SHMEM),
	      N(UFFD_FEATURE_EXACT_ADDRESS), N(UFFD_FEATURE_WP_HUGETLBFS_SHMEM));
static const struct names api_requests =
	NAMES("UFFDIO_???", BIT(_UFFDIO_REGISTER), BIT(_UFFDIO_UNREGISTER), BIT(_UFFDIO_API));
static const struct names range_requests =
	NAMES("UFFDIO_???", BIT(_UFFDIO_WAKE), BIT(_UFFDIO_COPY), BIT(_UFFDIO_ZEROPAGE),
	      BIT(_UFFDIO_WRITEPROTECT), BIT(_UFFDIO_CONTINUE));
static const struct names register_modes =
	NAMES("UFFDIO_REGISTER_MODE_???", N(UFFDIO_REGISTER_MODE_MISSING),
	      N(UFFDIO_REGISTER_MODE_WP), N(UFFDIO_REGISTER_MODE_MINOR));
static const struct names copy_modes =
	NAMES("UFFDIO_COPY_???", N(UFFDIO_COPY_MODE_DONTWAKE), N(UFFDIO_COPY_MODE_WP));
static const struct names zero_modes =
	NAMES("UFFDIO_ZEROPAGE_???", N(UFFDIO_ZEROPAGE_MODE_DONTWAKE));

static const struct type t_range = STRUCT(struct uapi_uffdio_range, (start, t_hex), (len, t_hex));
static const struct type t_register =
	STRUCT(struct uapi_uffdio_register, GIVEN(range, t_range),
	       GIVEN(mode, FLAGS(register_modes)), FILLED(ioctls, FLAGS(range_requests)));
static const struct type t_copy =
	STRUCT(struct uapi_uffdio_copy, GIVEN(dst, t_hex), GIVEN(src, t_hex), GIVEN(len, t_hex),
	       GIVEN(mode, FLAGS(copy_modes)), FILLED(copy, t_hex));
static const struct type t_zero = STRUCT(struct uapi_uffdio_zeropage, GIVEN(range, t_range),
					 GIVEN(mode, FLAGS(zero_modes)), FILLED(zeropage, t_hex));
static const struct type t_api =
	STRUCT(struct uapi_uffdio_api, GIVEN(api, t_hex), GIVEN(features, FLAGS(fault_features)),
	       FILLED(ioctls, FLAGS(api_requests)));

/* The kernel answers with all the features that it has. */
static void show_api(struct decoder *d, uint64_t addr)
{
	uint64_t features, at = addr + offsetof(struct uapi_uffdio_api, features);

	if (!d->error && !decode_read(d, at, &features, sizeof(features))) {
		if (d->exiting && d->saved[0] && features != d->saved[1])
			put_flags(put_arrow(d), &fault_features, features);
		d->saved[1] = features;
	}
	show_completed(d, addr);
}

static const struct type t_time = STRUCT(
	struct uapi_rtc_time, (tm_sec, t_int), (tm_min, t_int), (tm_hour, t_int), (tm_mday, t_int),
	(tm_mon, t_int), (tm_year, t_int), (tm_wday, t_int, .when = IF_VERBOSE),
	(tm_yday, t_int, .when = IF_VERBOSE), (tm_isdst, t_int, .when = IF_VERBOSE));
static const struct type t_alarm =
	STRUCT(struct uapi_rtc_wkalrm, (enabled, t_uint), (pending, t_uint), (time, t_time));

/* clang-format off */
static const struct type t_clocks = REQUESTS(t_ioctl_unknown,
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

const struct type t_ioctl_other = REQUESTS(t_clocks,
	(NS_GET_USERNS, t_none, &r_fd),
	(NS_GET_PARENT, t_none, &r_fd),
	(NS_GET_NSTYPE, t_none, &r_namespace),
	(NS_GET_OWNER_UID, OUT(t_uid)),
	(UFFDIO_API, INOUT(t_api, .show = show_api)),
	(UFFDIO_REGISTER, COMPLETED(t_register)),
	(UFFDIO_UNREGISTER, IN(t_range)),
	(UFFDIO_WAKE, IN(t_range)),
	(UFFDIO_COPY, COMPLETED(t_copy)),
	(UFFDIO_ZEROPAGE, COMPLETED(t_zero)),
	(INOTIFY_IOC_SETNEXTWD, t_int),
	(RNDGETENTCNT, t_get_int),
	(RNDADDTOENTCNT, t_set_int),
	(RNDZAPENTCNT, t_none),
	(RNDCLEARPOOL, t_none),
	(RNDRESEEDCRNG, t_none));
/* clang-format on */
