/* Every ioctl that has a name, and the arguments of those that are decoded. See sweep.h. */
#include "sweep.h"

#include <asm/termios.h>
#include <linux/blkpg.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/hdreg.h>
#include <linux/kd.h>
#include <linux/sockios.h>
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
#include "../../../core/syscalls/families/ioctl_names.inc"
};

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
				     "fX\x94\x12L\x22\x03K$!\xb7\xaaRpW",
				     type))
			continue;
		CALL(ioctl, -1, request, 1);
		for (enum filling filling = 0; filling < FILLINGS; filling++)
			CALL(ioctl, -1, request, keep(filled(filling), 512));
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
	CALL(ioctl, -1, 0x7777, 5);
	CALL(ioctl, -1, _IOWR(0x77, 0, long), BAD);
	return 0;
}
