/* The ioctls of sockets and network interfaces. */
#include "cmd/syscalls/table/net/socket.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/sockios.h>

#define NAME_SIZE 16

/* <linux/if.h> has these for one ABI, and hides their members behind macros. */
#define INTERFACE_STRUCTS(abi, word)                                                            \
	struct ifmap_##abi {                                                                    \
		word mem_start, mem_end;                                                        \
		uint16_t base_addr;                                                             \
		uint8_t irq, dma, port;                                                         \
	};                                                                                      \
	struct ifreq_##abi {                                                                    \
		char ifr_name[NAME_SIZE];                                                       \
		union {                                                                         \
			char ifr_addr[16], ifr_dstaddr[16], ifr_broadaddr[16], ifr_netmask[16]; \
			char ifr_hwaddr[16], ifr_slave[NAME_SIZE], ifr_newname[NAME_SIZE];      \
			uint16_t ifr_flags;                                                     \
			int32_t ifr_ifindex, ifr_metric, ifr_mtu, ifr_qlen;                     \
			struct ifmap_##abi ifr_map;                                             \
		};                                                                              \
	};                                                                                      \
	struct ifconf_##abi {                                                                   \
		int32_t ifc_len;                                                                \
		word ifc_buf;                                                                   \
	}

INTERFACE_STRUCTS(64, uint64_t);
INTERFACE_STRUCTS(32, uint32_t);

static void show_hardware_address(struct decoder *d, const void *data, size_t size)
{
	uint16_t type = load_uint(data, sizeof(type));

	put_open(d, GROUP_STRUCT);
	put_value(member(d, "sa_family"), &t_device_type, type);
	put_device_address(member(d, "sa_data"), type, (const char *)data + sizeof(type),
			   size - sizeof(type));
	put_close(d);
}

static const struct type t_hardware_address = HELD(show_hardware_address);
static const struct type t_map =
	ABI_STRUCT(ifmap, (mem_start, t_hex), (mem_end, t_hex), (base_addr, t_hex), (irq, t_hex),
		   (dma, t_hex), (port, t_hex));

#define GET(name, type) COMPLETED(ABI_STRUCT(ifreq, GIVEN(ifr_name, t_chars), FILLED(name, type)))
#define SET(name, type) IN(ABI_STRUCT(ifreq, (ifr_name, t_chars), (name, type)))

static const struct type t_interface =
	ABI_STRUCT(ifreq, (ifr_name, t_chars), (ifr_addr, t_sockaddr));

static const struct type t_ifconf = ABI_STRUCT(
	ifconf, (ifc_len, t_int),
	(ifc_buf, IN(ARRAY(t_interface, ABI_SIBLING(ifconf, ifc_len, .unit = UNIT_BYTES)))));

static void put_list_size(struct decoder *d, int size)
{
	int each = type_size(&t_interface, d->regs->abi);

	put_int(d, size);
	if (size > 0 && size % each == 0)
		put_rawf(d, " /* %d * sizeof(struct ifreq) */", size / each);
}

static void show_interfaces(struct decoder *d, uint64_t addr)
{
	unsigned int word = decode_word(d);
	uint64_t *opened = &d->saved[0], *room = &d->saved[1], *list = &d->saved[2];
	char ifconf[sizeof(struct ifconf_64)];
	int size;

	if (!d->exiting) {
		*opened = decode_fetch(d, addr, ifconf, 2 * word);
		if (!*opened)
			return;
		*room = load_uint(ifconf, sizeof(size));
		*list = load_uint(ifconf + word, word);
		put_open(d, GROUP_STRUCT);
		/* Without a list the call only asks for its size. */
		if (*list)
			put_list_size(member(d, "ifc_len"), *room);
	} else if (*opened) {
		if (d->error || decode_read(d, addr, &size, sizeof(size))) {
			if (!*list)
				put_list_size(member(d, "ifc_len"), *room);
			put_addr(member(d, "ifc_buf"), *list);
		} else {
			if (!*list)
				put_list_size(member(d, "ifc_len"), size);
			else if (size != (int)*room)
				put_list_size(put_arrow(d), size);
			put_array_at(member(d, "ifc_buf"), &t_interface, *list,
				     (unsigned int)size / type_size(&t_interface, d->regs->abi));
		}
		put_close(d);
	}
}

static const struct type t_set_hardware_address = SET(ifr_hwaddr, t_hardware_address);
static const struct type t_bridge_name = IN(STRING(LENGTH(CONST(NAME_SIZE)), .flags = TYPE_TEXT));
/* Each takes a pointer, but for the last 32, which are for protocols and drivers to define. */
static const struct type t_undescribed =
	TYPE(CASES(ARG32(1), t_addr, (SIOCPROTOPRIVATE, t_ioctl_unknown)), .mask = ~0x1fU);
static const struct type t_bridge_port = IN(ABI_STRUCT(ifreq, (ifr_ifindex, t_ifindex)));

/* clang-format off */
const struct type t_ioctl_socket = REQUESTS(t_undescribed,
	(SIOCGIFINDEX, GET(ifr_ifindex, t_int)),
	(SIOCGIFNAME, COMPLETED(ABI_STRUCT(ifreq, GIVEN(ifr_ifindex, t_int),
					   FILLED(ifr_name, t_chars)))),
	(SIOCSIFNAME, SET(ifr_newname, t_chars)),
	(SIOCGIFCONF, INOUT(t_ifconf, .show = show_interfaces)),
	(SIOCGIFFLAGS, GET(ifr_flags, t_device_flags)),
	(SIOCSIFFLAGS, SET(ifr_flags, t_device_flags)),
	(SIOCGIFADDR, GET(ifr_addr, t_sockaddr)),
	(SIOCSIFADDR, SET(ifr_addr, t_sockaddr)),
	(SIOCGIFDSTADDR, GET(ifr_dstaddr, t_sockaddr)),
	(SIOCSIFDSTADDR, SET(ifr_dstaddr, t_sockaddr)),
	(SIOCGIFBRDADDR, GET(ifr_broadaddr, t_sockaddr)),
	(SIOCSIFBRDADDR, SET(ifr_broadaddr, t_sockaddr)),
	(SIOCGIFNETMASK, GET(ifr_netmask, t_sockaddr)),
	(SIOCSIFNETMASK, SET(ifr_netmask, t_sockaddr)),
	(SIOCGIFMETRIC, GET(ifr_metric, t_int)),
	(SIOCSIFMETRIC, SET(ifr_metric, t_int)),
	(SIOCGIFMTU, GET(ifr_mtu, t_int)),
	(SIOCSIFMTU, SET(ifr_mtu, t_int)),
	(SIOCGIFHWADDR, GET(ifr_hwaddr, t_hardware_address)),
	(SIOCSIFHWADDR, t_set_hardware_address),
	(SIOCSIFHWBROADCAST, t_set_hardware_address),
	(SIOCADDMULTI, t_set_hardware_address),
	(SIOCDELMULTI, t_set_hardware_address),
	(SIOCGIFSLAVE, GET(ifr_slave, t_chars)),
	(SIOCSIFSLAVE, SET(ifr_slave, t_chars)),
	(SIOCGIFTXQLEN, GET(ifr_qlen, t_int)),
	(SIOCSIFTXQLEN, SET(ifr_qlen, t_int)),
	(SIOCGIFMAP, GET(ifr_map, t_map)),
	(SIOCSIFMAP, SET(ifr_map, t_map)),
	(SIOCGIFENCAP, t_get_int),
	(SIOCSIFENCAP, t_set_int),
	(SIOCBRADDBR, t_bridge_name),
	(SIOCBRDELBR, t_bridge_name),
	(SIOCBRADDIF, t_bridge_port),
	(SIOCBRDELIF, t_bridge_port),
	(FIOGETOWN, t_get_int),
	(FIOSETOWN, t_set_int),
	(SIOCGPGRP, t_get_int),
	(SIOCSPGRP, t_set_int),
	(SIOCATMARK, t_get_int),
	(SIOCOUTQNSD, t_get_int));
/* clang-format on */
