/* io_uring's operations: how an SQE becomes a call, and the record that both sides share. */
#pragma once

#include "bpf/syscalls/syscalls.h"

/* What a call's register can be filled with. Most are the SQE's members. */
enum sqe_value {
	SQE_ZERO,
	SQE_ONES,
	SQE_OPCODE,
	SQE_IOPRIO,
	SQE_FD,	    /* as a descriptor, or FD_FIXED and a slot */
	SQE_NUMBER, /* the same member, where it names no file */
	SQE_OFF,
	SQE_ADDR,
	SQE_LEN,
	SQE_FLAGS,
	SQE_BUF_GROUP,
	SQE_FILE_INDEX,
	SQE_ADDR_LEN,
	SQE_ADDR3,
	SQE_CLOSED_FD,
	SQE_SPLICE_FD,
	SQE_SPLICE_FLAGS,
	SQE_NO_OFFSET, /* 1 if the offset is -1, or the file has no use for one */
	SQE_VALUES = 32,
	SQE_HIGH = 0x80 /* added to a value: its upper half */
};

enum uring_form_flag {
	FORM_RETURNS_FD = 1 << 0,
	FORM_READS = 1 << 1,	/* into the buffer in register 1, as read() does */
	FORM_RECEIVES = 1 << 2, /* likewise, from a socket */
};

/* One way to show an opcode. Each member that is named a value is an enum sqe_value. */
struct uring_form {
	__u32 plan;  /* of the submission */
	__u16 index; /* the call's */
	__u8 flags;  /* enum uring_form_flag */
	__u8 when;   /* the first form is taken for which this value is not 0 */
	__u8 args[SYS_REGISTERS - 1];
	__u8 multishot, multishot_mask; /* the request is, if this value has any of these bits */
};

#define URING_FORMS 3
/* The last stands for every opcode that is not known. */
#define URING_OPCODES 66
/* In a record: not even the opcode was seen. */
#define URING_OPCODE_UNKNOWN 0xff

enum uring_event {
	URING_SUBMISSION,
	URING_REFUSAL,
	URING_COMPLETION,
	URING_EVENTS,
};

struct uring_config {
	__u32 enabled;
	__s32 enter_number; /* io_uring_enter's, in every ABI */
	__u32 passes_cqe; /* io_uring_complete has the CQE in place of its members, as from 6.13 */
	struct uring_form forms[SYS_ROW_ABIS][URING_OPCODES][URING_FORMS];
};

enum uring_flag {
	URING_LINKED = 1 << 0,	  /* it waited for others, which may have changed what it uses */
	URING_UNTIMED = 1 << 1,	  /* its submission or its completion was not seen */
	URING_NO_RESULT = 1 << 2, /* its completion was not seen, and has left no trace */
	URING_GOES_ON = 1 << 3,	  /* more completions will follow */
	URING_ELSEWHERE = 1 << 4, /* the record was sent from outside the process */
};

/*
 * Chunks follow. Each record says all else that is known, so a completion needs no submission.
 * `call` has the call's index for its number, and a serial that tells the uses of `request` apart.
 */
struct uring_record {
	struct sys_enter_record call;
	__u64 request; /* its address */
	__u64 user_data;
	__u64 start; /* of the submission, or of the last completion of a multishot request */
	__u64 duration;
	__s32 res;
	__s32 ret; /* the same, but FD_FIXED and the slot for a new fixed file */
	__u32 cqe_flags;
	__u16 flags; /* enum uring_flag */
	__u8 opcode, sqe_flags;
	char comm[COMM_SIZE];
};
