/* The structures of ioctl()'s requests, as of Linux 6.1. */
#pragma once

#include <stdint.h>

struct uapi_loop_info64 {
	uint64_t lo_device, lo_inode, lo_rdevice, lo_offset, lo_sizelimit;
	uint32_t lo_number, lo_encrypt_type, lo_encrypt_key_size, lo_flags;
	uint8_t lo_file_name[64], lo_crypt_name[64], lo_encrypt_key[32];
	uint64_t lo_init[2];
};

struct uapi_loop_config {
	uint32_t fd, block_size;
	struct uapi_loop_info64 info;
	uint64_t __reserved[8];
};

struct uapi_sg_scsi_id {
	int32_t host_no, channel, scsi_id, lun, scsi_type;
	int16_t h_cmd_per_lun, d_queue_depth;
	int32_t unused[2];
};

struct uapi_sg_io_v4 {
	int32_t guard;
	uint32_t protocol, subprotocol, request_len;
	uint64_t request, request_tag;
	uint32_t request_attr, request_priority, request_extra, max_response_len;
	uint64_t response;
	uint32_t dout_iovec_count, dout_xfer_len, din_iovec_count, din_xfer_len;
	uint64_t dout_xferp, din_xferp;
	uint32_t timeout, flags;
	uint64_t usr_ptr;
	uint32_t spare_in, driver_status, transport_status, device_status, retry_delay, info;
	uint32_t duration, response_len;
	int32_t din_resid, dout_resid;
	uint64_t generated_tag;
	uint32_t spare_out, padding;
};

struct uapi_kbd_repeat {
	int32_t delay, period;
};

struct uapi_kbdiacr {
	uint8_t diacr, base, result;
};

struct uapi_kbdiacruc {
	uint32_t diacr, base, result;
};

struct uapi_kbentry {
	uint8_t kb_table, kb_index;
	uint16_t kb_value;
};

struct uapi_kbkeycode {
	uint32_t scancode, keycode;
};

struct uapi_kbsentry {
	uint8_t kb_func, kb_string[512];
};

struct uapi_unimapinit {
	uint16_t advised_hashsize, advised_hashstep, advised_hashlevel;
};

struct uapi_unipair {
	uint16_t unicode, fontpos;
};

struct uapi_fiemap_extent {
	uint64_t fe_logical, fe_physical, fe_length, fe_reserved64[2];
	uint32_t fe_flags, fe_reserved[3];
};

struct uapi_fiemap {
	uint64_t fm_start, fm_length;
	uint32_t fm_flags, fm_mapped_extents, fm_extent_count, fm_reserved;
	struct uapi_fiemap_extent fm_extents[];
};

struct uapi_file_clone_range {
	int64_t src_fd;
	uint64_t src_offset, src_length, dest_offset;
};

struct uapi_file_dedupe_range_info {
	int64_t dest_fd;
	uint64_t dest_offset, bytes_deduped;
	int32_t status;
	uint32_t reserved;
};

struct uapi_file_dedupe_range {
	uint64_t src_offset, src_length;
	uint16_t dest_count, reserved1;
	uint32_t reserved2;
	struct uapi_file_dedupe_range_info info[];
};

struct uapi_fstrim_range {
	uint64_t start, len, minlen;
};

struct uapi_fsxattr {
	uint32_t fsx_xflags, fsx_extsize, fsx_nextents, fsx_projid, fsx_cowextsize;
	uint8_t fsx_pad[8];
};

struct uapi_uffdio_api {
	uint64_t api, features, ioctls;
};

struct uapi_uffdio_copy {
	uint64_t dst, src, len, mode;
	int64_t copy;
};

struct uapi_uffdio_range {
	uint64_t start, len;
};

struct uapi_uffdio_register {
	struct uapi_uffdio_range range;
	uint64_t mode, ioctls;
};

struct uapi_uffdio_zeropage {
	struct uapi_uffdio_range range;
	uint64_t mode;
	int64_t zeropage;
};

struct uapi_termio {
	uint16_t c_iflag, c_oflag, c_cflag, c_lflag;
	uint8_t c_line, c_cc[8];
};

struct uapi_termios {
	uint32_t c_iflag, c_oflag, c_cflag, c_lflag;
	uint8_t c_line, c_cc[19];
};

struct uapi_termios2 {
	uint32_t c_iflag, c_oflag, c_cflag, c_lflag;
	uint8_t c_line, c_cc[19];
	uint32_t c_ispeed, c_ospeed;
};

struct uapi_winsize {
	uint16_t ws_row, ws_col, ws_xpixel, ws_ypixel;
};

struct uapi_rand_pool_info {
	int32_t entropy_count, buf_size;
	uint32_t buf[];
};

struct uapi_counter_component {
	uint8_t type, scope, parent, id;
};

struct uapi_counter_watch {
	struct uapi_counter_component component;
	uint8_t event, channel;
};
