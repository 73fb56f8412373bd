/*
 * Small sets of ioctls that ordinary programs use: namespaces, userfaultfd, counters and the like.
 */
#include "cmd/syscalls/table/ioctl/ioctl.h"
#include "cmd/syscalls/table/uapi/ioctl.h"

#include <linux/counter.h>
#include <linux/inotify.h>
#include <linux/nsfs.h>
#include <linux/random.h>
#include <linux/userfaultfd.h>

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
	      N(UFFD_FEATURE_EXACT_ADDRESS), N(UFFD_FEATURE_WP_HUGETLBFS_SHMEM),
	      V(UFFD_FEATURE_WP_UNPOPULATED, 0x2000), V(UFFD_FEATURE_POISON, 0x4000),
	      V(UFFD_FEATURE_WP_ASYNC, 0x8000), V(UFFD_FEATURE_MOVE, 0x10000),
	      V(UFFD_FEATURE_RWP, 0x20000), V(UFFD_FEATURE_RWP_ASYNC, 0x40000));
static const struct names api_requests =
	NAMES("UFFDIO_???", BIT(_UFFDIO_REGISTER), BIT(_UFFDIO_UNREGISTER), BIT(_UFFDIO_API),
	      NEWER_BIT(_UFFDIO_SET_MODE, 10));
static const struct names range_requests =
	NAMES("UFFDIO_???", BIT(_UFFDIO_WAKE), BIT(_UFFDIO_COPY), BIT(_UFFDIO_ZEROPAGE),
	      BIT(_UFFDIO_WRITEPROTECT), BIT(_UFFDIO_CONTINUE), NEWER_BIT(_UFFDIO_MOVE, 5),
	      NEWER_BIT(_UFFDIO_POISON, 8), NEWER_BIT(_UFFDIO_RWPROTECT, 9));
static const struct names register_modes = NAMES(
	"UFFDIO_REGISTER_MODE_???", N(UFFDIO_REGISTER_MODE_MISSING), N(UFFDIO_REGISTER_MODE_WP),
	N(UFFDIO_REGISTER_MODE_MINOR), V(UFFDIO_REGISTER_MODE_RWP, 8));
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

static const struct type t_entropy =
	TYPE(FIELDS(struct uapi_rand_pool_info, (entropy_count, t_int), (buf_size, t_int),
		    TRAILER(buf_size, buf)),
	     .target = &BYTES(SIBLING(struct uapi_rand_pool_info, buf_size)));

static const struct names components =
	NAMES("COUNTER_COMPONENT_???", N(COUNTER_COMPONENT_NONE), N(COUNTER_COMPONENT_SIGNAL),
	      N(COUNTER_COMPONENT_COUNT), N(COUNTER_COMPONENT_FUNCTION),
	      N(COUNTER_COMPONENT_SYNAPSE_ACTION), N(COUNTER_COMPONENT_EXTENSION));
static const struct names scopes = NAMES("COUNTER_SCOPE_???", N(COUNTER_SCOPE_DEVICE),
					 N(COUNTER_SCOPE_SIGNAL), N(COUNTER_SCOPE_COUNT));
static const struct names events =
	NAMES("COUNTER_EVENT_???", N(COUNTER_EVENT_OVERFLOW), N(COUNTER_EVENT_UNDERFLOW),
	      N(COUNTER_EVENT_OVERFLOW_UNDERFLOW), N(COUNTER_EVENT_THRESHOLD),
	      N(COUNTER_EVENT_INDEX), N(COUNTER_EVENT_CHANGE_OF_STATE), N(COUNTER_EVENT_CAPTURE),
	      V(COUNTER_EVENT_DIRECTION_CHANGE, 7));

static const struct type t_component =
	STRUCT(struct uapi_counter_component, (type, ENUM(components)), (scope, ENUM(scopes)),
	       (parent, t_uint), (id, t_uint));
static const struct type t_watch = STRUCT(struct uapi_counter_watch, (component, t_component),
					  (event, ENUM(events)), (channel, t_uint));

/* clang-format off */
const struct type t_ioctl_other = REQUESTS(t_ioctl_clock,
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
	(RNDADDENTROPY, IN(t_entropy)),
	(COUNTER_ADD_WATCH_IOCTL, IN(t_watch)),
	(COUNTER_ENABLE_EVENTS_IOCTL, t_none),
	(COUNTER_DISABLE_EVENTS_IOCTL, t_none),
	(RNDZAPENTCNT, t_none),
	(RNDCLEARPOOL, t_none),
	(RNDRESEEDCRNG, t_none));
/* clang-format on */
