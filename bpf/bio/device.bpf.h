/* The disk and the partition of a bio or a request, on each kernel. */
#pragma once

#include "bpf/bio/kernel.bpf.h"

#define PARTITIONS_MAX 256

struct CORE_TYPE request_queue {
	const void *mq_ops;
	struct gendisk *disk;
};

struct CORE_TYPE gendisk {
	int major, first_minor;
	char disk_name[BIO_DISK_SIZE];
	struct request_queue *queue;
	struct disk_part_tbl *part_tbl;
};

struct CORE_TYPE rb_root {
	void *rb_node;
};

struct CORE_TYPE kernfs_elem_dir {
	struct rb_root children;
};

struct CORE_TYPE kernfs_node {
	struct kernfs_elem_dir dir;
};

struct CORE_TYPE kobject {
	struct kernfs_node *sd;
};

struct CORE_TYPE block_device {
	struct gendisk *bd_disk;
	__u32 bd_dev;
	struct kobject *bd_holder_dir;
	__u8 bd_partno;
	atomic_t __bd_flags;
};

struct CORE_TYPE device {
	__u32 devt;
};

struct CORE_TYPE hd_struct {
	__u64 start_sect, nr_sects;
	struct device __dev;
	struct kobject *holder_dir;
	int partno;
};

struct CORE_TYPE disk_part_tbl {
	int len;
	struct hd_struct *part[1];
};

/* A partition or a whole disk: a struct block_device, or in 5.10 a struct hd_struct. */
struct part;

static __always_inline bool parts_are_bdevs(void)
{
	return bpf_core_field_exists(struct bio, bi_bdev);
}

static __always_inline struct gendisk *bio_disk(struct bio *bio)
{
	return parts_are_bdevs() ? BPF_CORE_READ(bio, bi_bdev, bd_disk) :
				   BPF_CORE_READ(bio, bi_disk);
}

/* Something that stands for the device, and stays the same while the bio is being submitted. */
static __always_inline __u64 bio_target(struct bio *bio)
{
	return parts_are_bdevs() ? (__u64)BPF_CORE_READ(bio, bi_bdev) : (__u64)bio_disk(bio);
}

/* The queue knows its disk since 5.15, and the request did until 5.17. */
static __always_inline struct gendisk *request_disk(struct request *rq)
{
	return bpf_core_field_exists(rq->rq_disk) ? BPF_CORE_READ(rq, rq_disk) :
						    BPF_CORE_READ(rq, q, disk);
}

static __always_inline bool bio_is_clone(struct bio *bio)
{
	const unsigned int cloned = 1 << 1;

	return BPF_CORE_READ(bio, bi_flags) & cloned;
}

/*
 * Has a volume submitted it while handling another? The task then has a list of bios. 5.15 and 5.16
 * start that list before the tracepoint fires for the first, so there only a clone is known to be.
 */
static __always_inline bool bio_is_nested(struct bio *bio)
{
	struct request_queue *queue = NULL;
	struct request *rq = NULL;

	if (bpf_core_field_exists(rq->rq_disk) && bpf_core_field_exists(queue->disk))
		return bio_is_clone(bio);
	return BPF_CORE_READ(current_task(), bio_list);
}

static __always_inline struct hd_struct *table_part(struct disk_part_tbl *table, __u64 number)
{
	struct hd_struct *part = NULL;

	bpf_probe_read_kernel(&part, sizeof(part), &table->part[0] + number);
	return part;
}

/* Old verifiers check a global function even where nothing calls it. */
__noinline int table_part_has(__u64 table, __u64 number, __u64 sector)
{
	struct hd_struct *part;

	if (parts_are_bdevs())
		return false;
	part = table_part((void *)table, number);
	return part && sector - BPF_CORE_READ(part, start_sect) < BPF_CORE_READ(part, nr_sects);
}

/* 5.10 forgets a bio's partition on the way, and its diskstats go by the sector, as this does. */
__noinline __u64 part_by_sector(__u64 address)
{
	struct bio *bio = (void *)address;
	struct disk_part_tbl *table;
	__u64 sector, count, number;

	if (parts_are_bdevs())
		return 0;
	table = BPF_CORE_READ(bio, bi_disk, part_tbl);
	number = BPF_CORE_READ(bio, bi_partno);
	if (number)
		return (__u64)table_part(table, number);
	sector = BPF_CORE_READ(bio, bi_iter.bi_sector);
	count = BPF_CORE_READ(table, len);
	for (number = 1; number < PARTITIONS_MAX && number < count; number++)
		if (table_part_has((__u64)table, number, sector))
			return (__u64)table_part(table, number);
	return (__u64)table_part(table, 0);
}

static __always_inline struct part *bio_part(struct bio *bio)
{
	return parts_are_bdevs() ? (void *)BPF_CORE_READ(bio, bi_bdev) :
				   (void *)part_by_sector((__u64)bio);
}

static __always_inline __u32 part_device(struct part *part)
{
	return parts_are_bdevs() ? BPF_CORE_READ((struct block_device *)part, bd_dev) :
				   BPF_CORE_READ((struct hd_struct *)part, __dev.devt);
}

/* The number moved into the low byte of the flags in 6.10. */
static __always_inline __u8 part_number(struct part *part)
{
	struct block_device *bdev = (void *)part;

	if (!parts_are_bdevs())
		return BPF_CORE_READ((struct hd_struct *)part, partno);
	if (bpf_core_field_exists(bdev->bd_partno))
		return BPF_CORE_READ(bdev, bd_partno);
	return BPF_CORE_READ(bdev, __bd_flags.counter);
}

/* Is there anything in its `holders` folder in sysfs? Then a volume is built on it. */
static __always_inline bool part_is_held(struct part *part)
{
	struct kobject *holders =
		parts_are_bdevs() ? BPF_CORE_READ((struct block_device *)part, bd_holder_dir) :
				    BPF_CORE_READ((struct hd_struct *)part, holder_dir);

	return BPF_CORE_READ(holders, sd, dir.children.rb_node);
}

static __always_inline __u32 disk_number(struct gendisk *disk)
{
	return BIO_DEVICE(BPF_CORE_READ(disk, major), BPF_CORE_READ(disk, first_minor));
}

/* Device-mapper, md and the like take bios as they come and make no requests. */
static __always_inline bool disk_is_volume(struct gendisk *disk)
{
	return !BPF_CORE_READ(disk, queue, mq_ops);
}
