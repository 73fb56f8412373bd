/* The ioctls of ATA disks, which hdparm and smartctl make. */
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/errno.h>
#include <linux/hdreg.h>

#define SECTOR 512
#define OLD_IDENTITY_SIZE 142

#define GEOMETRY(abi, word)             \
	struct geometry_##abi {         \
		uint8_t heads, sectors; \
		uint16_t cylinders;     \
		word start;             \
	}

GEOMETRY(64, uint64_t);
GEOMETRY(32, uint32_t);

/* clang-format off */
#define ATA(name, code) { "ATA_CMD_" #name, code }
#define NICE(name) { "1 << IDE_NICE_" #name, 1 << IDE_NICE_##name }
/* clang-format on */

static const struct names commands =
	NAMES("ATA_CMD_???", ATA(NOP, 0), ATA(DEV_RESET, 0x08), ATA(PIO_READ, 0x20),
	      ATA(READ_NATIVE_MAX_EXT, 0x27), ATA(READ_LOG_EXT, 0x2f), ATA(PIO_WRITE, 0x30),
	      ATA(VERIFY, 0x40), ATA(SEEK, 0x70), ATA(EDD, 0x90), ATA(ID_ATAPI, 0xa1),
	      ATA(SMART, 0xb0), ATA(CONF_OVERLAY, 0xb1), ATA(SET_MULTI, 0xc6),
	      ATA(MEDIA_LOCK, 0xde), ATA(MEDIA_UNLOCK, 0xdf), ATA(STANDBYNOW1, 0xe0),
	      ATA(IDLEIMMEDIATE, 0xe1), ATA(STANDBY, 0xe2), ATA(IDLE, 0xe3), ATA(CHK_POWER, 0xe5),
	      ATA(SLEEP, 0xe6), ATA(FLUSH, 0xe7), ATA(FLUSH_EXT, 0xea), ATA(ID_ATA, 0xec),
	      ATA(SET_FEATURES, 0xef), ATA(SEC_ERASE_PREP, 0xf3), ATA(SEC_FREEZE_LOCK, 0xf5),
	      ATA(READ_NATIVE_MAX, 0xf8), ATA(DSM, 0x06), ATA(PIO_READ_EXT, 0x24),
	      ATA(READ_EXT, 0x25), ATA(PIO_WRITE_EXT, 0x34), ATA(WRITE_EXT, 0x35),
	      ATA(SET_MAX_EXT, 0x37), ATA(WRITE_LOG_EXT, 0x3f), ATA(VERIFY_EXT, 0x42),
	      ATA(WRITE_UNCORR_EXT, 0x45), ATA(FPDMA_READ, 0x60), ATA(FPDMA_WRITE, 0x61),
	      ATA(INIT_DEV_PARAMS, 0x91), ATA(DOWNLOAD_MICRO, 0x92), ATA(PACKET, 0xa0),
	      ATA(SANITIZE_DEVICE, 0xb4), ATA(READ_MULTI, 0xc4), ATA(WRITE_MULTI, 0xc5),
	      ATA(READ, 0xc8), ATA(WRITE, 0xca), ATA(SEC_SET_PASS, 0xf1), ATA(SEC_UNLOCK, 0xf2),
	      ATA(SEC_ERASE_UNIT, 0xf4), ATA(SEC_DISABLE_PASS, 0xf6), ATA(SET_MAX, 0xf9));

/* The drive answers in the same four bytes, and its sectors follow them. */
struct command {
	union {
		struct {
			uint8_t command, sector_number, feature;
		};
		struct {
			uint8_t status, error, nsector;
		};
	};
	uint8_t sector_count;
};

static const struct type t_command;

static void show_command_data(struct decoder *d, const void *data, size_t size)
{
	const struct command *command = data;
	uint64_t sectors = d->addr + size;

	put_open(d, GROUP_STRUCT);
	put_fields(d, &t_command, data, size);
	if (d->exiting && command->sector_count)
		put_buffer_at(member(d, "buf"), sectors, command->sector_count * SECTOR, TYPE_HEX);
	put_close(d);
}

static const struct type t_command =
	TYPE(FIELDS(struct command, GIVEN(command, ENUM8(commands)), GIVEN(sector_number, t_uint),
		    GIVEN(feature, t_uint), GIVEN(sector_count, t_uint), FILLED(status, t_hex),
		    FILLED(error, t_uint), FILLED(nsector, t_uint)),
	     .target = &ARRAY(BYTES(CONST(SECTOR)), SIBLING(struct command, sector_count)),
	     .show_data = show_command_data);

/* With EIO the drive has answered too. */
static void show_command(struct decoder *d, uint64_t addr)
{
	if (!d->exiting)
		d->half_shown = put_target(d, &t_command, addr);
	else if (!d->error || d->error == EIO)
		put_target(put_arrow(d), &t_command, addr);
}

static const struct names bus_states =
	NAMES("BUSSTATE_???", N(BUSSTATE_OFF), N(BUSSTATE_ON), N(BUSSTATE_TRISTATE));
static const struct names nice_flags =
	NAMES("IDE_NICE_???", NICE(DSC_OVERLAP), NICE(ATAPI_OVERLAP), NICE(1), NICE(0), NICE(2));

static const struct type t_setting = OUT(t_ulong);
static const struct type t_ports = IN(ARRAY(t_hex, CONST(3), .flags = TYPE_WHOLE));

/* clang-format off */
const struct type t_ioctl_disk = REQUESTS(t_ioctl_unknown,
	(HDIO_GETGEO, OUT(ABI_STRUCT(geometry,
		(heads, t_uint), (sectors, t_uint), (cylinders, t_uint), (start, t_ulong)))),
	(HDIO_DRIVE_CMD, INOUT(t_command, .flags = TYPE_ON_ERROR, .show = show_command)),
	(HDIO_GET_IDENTITY, OUT(BYTES(CONST(SECTOR)))),
	(HDIO_OBSOLETE_IDENTITY, OUT(BYTES(CONST(OLD_IDENTITY_SIZE)))),
	(HDIO_DRIVE_RESET, t_ports),
	(HDIO_SCAN_HWIF, t_ports),
	(HDIO_GET_NICE, OUT(FLAGS_LONG(nice_flags))),
	(HDIO_SET_NICE, FLAGS_LONG(nice_flags)),
	(HDIO_GET_BUSSTATE, OUT(ENUM_LONG(bus_states))),
	(HDIO_SET_BUSSTATE, ENUM_LONG(bus_states)),
	(HDIO_GET_32BIT, t_setting),
	(HDIO_SET_32BIT, t_ulong),
	(HDIO_GET_ACOUSTIC, t_setting),
	(HDIO_SET_ACOUSTIC, t_ulong),
	(HDIO_GET_ADDRESS, t_setting),
	(HDIO_SET_ADDRESS, t_ulong),
	(HDIO_GET_DMA, t_setting),
	(HDIO_SET_DMA, t_ulong),
	(HDIO_GET_KEEPSETTINGS, t_setting),
	(HDIO_SET_KEEPSETTINGS, t_ulong),
	(HDIO_GET_MULTCOUNT, t_setting),
	(HDIO_SET_MULTCOUNT, t_ulong),
	(HDIO_GET_NOWERR, t_setting),
	(HDIO_SET_NOWERR, t_ulong),
	(HDIO_GET_UNMASKINTR, t_setting),
	(HDIO_SET_UNMASKINTR, t_ulong),
	(HDIO_GET_WCACHE, t_setting),
	(HDIO_SET_WCACHE, t_ulong),
	(HDIO_SET_PIO_MODE, t_ulong),
	(HDIO_UNREGISTER_HWIF, t_ulong));
/* clang-format on */
