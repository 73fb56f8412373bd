/* Every ioctl that has a name, and the arguments of those that are decoded. See sweep.h. */
#include "sweep.h"

#include <asm/ioctls.h>
#include <linux/blkpg.h>
#include <linux/bsg.h>
#include <linux/btrfs.h>
#include <linux/dm-ioctl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/hdreg.h>
#include <linux/input.h>
#include <linux/kd.h>
#include <linux/kvm.h>
#include <linux/sockios.h>
#include <linux/videodev2.h>
#include <scsi/sg.h>

enum {
	IOCTL_64 = sizeof(long) == 8,
	IOCTL_32 = !IOCTL_64,
	IOCTL_ANY = 1
};

static const struct {
	uint32_t number;
	int here;
	const char *name;
} requests[] = {
#ifdef __aarch64__
#include "../../../cmd/syscalls/arm64/ioctl_names.inc"
#else
#include "../../../cmd/syscalls/x86_64/ioctl_names.inc"
#endif
};

static void mapper(void)
{
	struct {
		struct dm_ioctl header;
		struct dm_target_spec target;
		char text[16];
	} table = { { { 4, 1, 2 },
		      sizeof(table),
		      sizeof(table.header),
		      1,
		      2,
		      DM_DATA_OUT_FLAG,
		      3,
		      .dev = 0xfd01,
		      .name = "root" },
		    { 0, 2048, 0, 0, "linear" },
		    "8:1 0" };

	for (int command = 0; command <= DM_DEV_ARM_POLL_CMD; command++)
		for (int round = 0; round < 8; round++)
			CALL(ioctl, -1, _IOWR(DM_IOCTL, command, struct dm_ioctl),
			     keep(&table, sizeof(table)));
}

static void input(void)
{
	for (int number = 0; number < 0x80; number++)
		CALL(ioctl, -1, _IOC(_IOC_READ, 'E', number, 24), filled(PATTERN));
	for (int key = 0; key < KEY_CNT; key++)
		CALL(ioctl, -1, EVIOCSKEYCODE, WORDS(1, key));
	for (int type = FF_RUMBLE; type <= FF_RAMP; type++)
		CALL(ioctl, -1, EVIOCSFF,
		     KEEP(struct ff_effect, type, 1, 2, { 3, 4 }, { 5, 6 },
			  { .ramp = { 7, 8, { 9, 10 } } }));
}

static void machines(void)
{
	for (int capability = 0; capability < 260; capability++)
		CALL(ioctl, -1, KVM_CHECK_EXTENSION, capability);
#ifndef __aarch64__
	CALL(ioctl, -1, KVM_SET_CPUID2, WORDS(2, 0, 1, 2, 7, 4, 5, 6, 7, [21] = 0));
#endif
}

static void trees(void)
{
	for (uint32_t id = 0; id < 260; id++)
		CALL(ioctl, -1, BTRFS_IOC_TREE_SEARCH_V2,
		     KEEP(struct btrfs_ioctl_search_args_v2,
			  { id, 1, -(uint64_t)id, .min_type = id }));
}

static void video(void)
{
	for (uint32_t type = 0; type < 16; type++)
		CALL(ioctl, -1, VIDIOC_S_FMT,
		     KEEP(struct v4l2_format, type, { .pix = { 640, 480, V4L2_PIX_FMT_YUYV, 1 } }));
	for (uint32_t id = 0; id < 48; id++)
		CALL(ioctl, -1, VIDIOC_S_CTRL, WORDS(V4L2_CID_BASE + id, 1));
}

static void keymap(void)
{
	for (uint32_t symbol = 0; symbol < 0x1000; symbol += symbol % 256 < 32 ? 1 : 56)
		CALL(ioctl, -1, KDSKBENT, WORDS(symbol << 16 | (symbol & 0xff)));
}

int main(int argc, char **argv)
{
	static const uint32_t devices[] = { 1, 32, 768, 769, 772, 776, 801, 804, 65534 };

	sweep_start(argc, argv);
	for (size_t i = 0; i < COUNT(requests); i++) {
		uint32_t request = requests[i].number;
		int type = _IOC_TYPE(request);

		if (!requests[i].here ||
		    (i && request == requests[i - 1].number && requests[i - 1].here))
			continue;
		CALL(ioctl, -1, request, NULL);
		if (!type || !strchr("T\x89"
				     "fX\x94\x12L\x22\x03K$!\xb7\xaaRpW\xfd\xae"
				     "E\xb4MoO=i\xabV>",
				     type))
			continue;
		CALL(ioctl, -1, request, 1);
		for (enum filling filling = 0; filling < FILLINGS; filling++)
			CALL(ioctl, -1, request,
			     keep(filled(filling), _IOC_SIZE(request) > 512 ? BLOCK : 512));
	}
	for (uint32_t i = 0; i < 32; i++)
		CALL(ioctl, -1, TCSETS,
		     WORDS(1U << i, 1U << i, 1U << i | (i & 15) | (i & 16) << 8, 1U << i, i));
	for (size_t i = 0; i < COUNT(devices); i++)
		CALL(ioctl, -1, SIOCSIFHWADDR,
		     WORDS(0x6f6c, 0, 0, 0, devices[i] | 0x01020000, 3, 4, 5, 0, 0));
	CALL(ioctl, -1, SIOCGIFCONF, LONGS(160, ADDRESS(filled(SMALL))));
	CALL(ioctl, -1, BLKPG, KEEP(struct blkpg_ioctl_arg, 1, 0, 152, filled(SMALL)));
	CALL(ioctl, -1, FS_IOC_FIEMAP,
	     WORDS(1, 0, 2, 0, 1, 2, 3, 0, 4, 0, 5, 0, 6, 0, 0, 0, 0, 0, -1));
	CALL(ioctl, -1, FIDEDUPERANGE, WORDS(1, 0, 2, 0, 3, 0, 70, 0, 5, 0, 6, 0, -2));
	for (int direction = -4; direction < 0; direction++)
		CALL(ioctl, -1, SG_IO,
		     KEEP(struct sg_io_hdr, 'S', direction, 2, 8, 0, 4, filled(PATTERN),
			  filled(PATTERN), filled(ONES), 9, -1, .sb_len_wr = 3, .info = -1));
	CALL(ioctl, -1, HDIO_DRIVE_CMD, WORDS(0xe5));
	CALL(ioctl, -1, HDIO_DRIVE_CMD, WORDS(0x010000ec, 1, 2, [128] = 3));
	CALL(ioctl, -1, KIOCSOUND, 2711);
	CALL(ioctl, -1, KDMKTONE, 125 << 16 | 1591);
	CALL(ioctl, -1, SG_IO, memcpy(BAD - 4, "S\0\0", 4));
	for (int round = 0; round < 8; round++)
		CALL(ioctl, -1, SG_IO,
		     KEEP(struct sg_io_v4, 'Q', 0, 1, 6, ADDRESS(filled(PATTERN)),
			  .din_xfer_len = 5, .din_xferp = ADDRESS(filled(PATTERN)),
			  .din_resid = 1));
	mapper();
	input();
	machines();
	trees();
	video();
	keymap();
	CALL(ioctl, -1, 0x7777, 5);
	CALL(ioctl, -1, _IOWR(0x77, 0, long), BAD);
	return 0;
}
