/* System V's messages, semaphores and shared memory, and POSIX message queues. */
#include "cmd/syscalls/table/calls/calls.h"
#include "cmd/syscalls/table/uapi/calls.h"

#include <linux/fcntl.h>
#include <linux/msg.h>
#include <linux/sem.h>
#include <linux/shm.h>

#define PERMISSIONS 0777

static const struct type t_key = ENUM(NAMES(NULL, N(IPC_PRIVATE)));
static const struct names get_flags = NAMES(NULL, N(IPC_CREAT), N(IPC_EXCL), N(IPC_NOWAIT));
static const struct names shm_get_flags =
	NAMES(NULL, N(IPC_CREAT), N(IPC_EXCL), N(SHM_HUGETLB), N(SHM_NORESERVE));

/* The variant has the bits that give the size of huge pages, if any do. */
static void show_get_flags(struct decoder *d, uint64_t value)
{
	uint32_t huge = value & d->type->variant, flags = value - huge;

	put_open(d, GROUP_FLAGS);
	if (flags & ~PERMISSIONS)
		put_flags(d, d->type->names, flags & ~PERMISSIONS);
	put_huge_size(d, huge, "SHM_HUGE_SHIFT");
	put_octal(d, flags & PERMISSIONS);
	put_close(d);
}

static const struct type t_get_flags = CUSTOM(32, show_get_flags, .names = &get_flags);
static const struct type t_shm_get_flags =
	CUSTOM(32, show_get_flags, .names = &shm_get_flags, .variant = HUGE_BITS);

#define COMMON_COMMANDS N(IPC_RMID), N(IPC_SET), N(IPC_STAT), N(IPC_INFO)

static const struct names msg_commands =
	NAMES("MSG_???", COMMON_COMMANDS, N(MSG_STAT), N(MSG_INFO), N(MSG_STAT_ANY));
static const struct names shm_commands =
	NAMES("SHM_???", COMMON_COMMANDS, N(SHM_LOCK), N(SHM_UNLOCK), N(SHM_STAT), N(SHM_INFO),
	      N(SHM_STAT_ANY));
static const struct names sem_commands =
	NAMES("SEM_???", COMMON_COMMANDS, N(GETPID), N(GETVAL), N(GETALL), N(GETNCNT), N(GETZCNT),
	      N(SETVAL), N(SETALL), N(SEM_STAT), N(SEM_INFO), N(SEM_STAT_ANY));

static void show_command(struct decoder *d, uint64_t command)
{
	const struct names *names = d->type->names;

	if (!(command & IPC_64)) {
		put_enum(d, names, command);
		return;
	}
	put_open(d, GROUP_FLAGS);
	put_name(d, "IPC_64", IPC_64);
	put_enum(d, names, command & ~IPC_64);
	put_close(d);
}

static const struct type t_msg_command = CUSTOM(32, show_command, .names = &msg_commands);
static const struct type t_shm_command = CUSTOM(32, show_command, .names = &shm_commands);
static const struct type t_sem_command = CUSTOM(32, show_command, .names = &sem_commands);

/* IPC_SET reads only a few members; the others are the kernel's answers. */
#define ANSWER(member, type) (member, type, .when = IF_EXITING)

static const struct type t_permissions =
	ABI_STRUCT(ipc64_perm, (uid, t_uid), (gid, t_uid), (mode, t_mode), ANSWER(key, t_uint),
		   ANSWER(cuid, t_uid), ANSWER(cgid, t_uid));
static const struct type t_queue =
	ABI_STRUCT(msqid64_ds, (msg_perm, t_permissions), ANSWER(msg_stime, t_u64),
		   ANSWER(msg_rtime, t_u64), ANSWER(msg_ctime, t_u64), ANSWER(msg_qnum, t_ulong),
		   (msg_qbytes, t_ulong), ANSWER(msg_lspid, t_pid), ANSWER(msg_lrpid, t_pid));
static const struct type t_segment =
	ABI_STRUCT(shmid64_ds, (shm_perm, t_permissions), ANSWER(shm_segsz, t_ulong),
		   ANSWER(shm_cpid, t_pid), ANSWER(shm_lpid, t_pid), ANSWER(shm_nattch, t_ulong),
		   ANSWER(shm_atime, t_u64), ANSWER(shm_dtime, t_u64), ANSWER(shm_ctime, t_u64));
static const struct type t_semaphores =
	ABI_STRUCT(semid64_ds, (sem_perm, t_permissions), ANSWER(sem_otime, t_ulong),
		   ANSWER(sem_ctime, t_ulong), ANSWER(sem_nsems, t_ulong));
static const struct type t_queue_limits =
	STRUCT(struct uapi_msginfo, (msgpool, t_int), (msgmap, t_int), (msgmax, t_int),
	       (msgmnb, t_int), (msgmni, t_int), (msgssz, t_int), (msgtql, t_int), (msgseg, t_u16));
static const struct type t_segment_limits =
	ABI_STRUCT(shminfo64, (shmmax, t_ulong), (shmmin, t_ulong), (shmmni, t_ulong),
		   (shmseg, t_ulong), (shmall, t_ulong));
static const struct type t_segment_usage =
	ABI_STRUCT(shm_info, (used_ids, t_int), (shm_tot, t_ulong), (shm_rss, t_ulong),
		   (shm_swp, t_ulong), (swap_attempts, t_ulong), (swap_successes, t_ulong));
static const struct type t_semaphore_limits =
	STRUCT(struct uapi_seminfo, (semmap, t_int), (semmni, t_int), (semmns, t_int),
	       (semmnu, t_int), (semmsl, t_int), (semopm, t_int), (semume, t_int), (semusz, t_int),
	       (semvmx, t_int), (semaem, t_int));

#define BY_COMMAND(at, ...) TYPE(CASES(ARG32(at), __VA_ARGS__), .mask = ~(uint32_t)IPC_64)
#define MSG_BUFFER(at)                                                           \
	BY_COMMAND(at, t_addr, (IPC_SET, IN(t_queue)), (IPC_STAT, OUT(t_queue)), \
		   (MSG_STAT, OUT(t_queue)), (MSG_STAT_ANY, OUT(t_queue)),       \
		   (IPC_INFO, OUT(t_queue_limits)), (MSG_INFO, OUT(t_queue_limits)))
#define SHM_BUFFER(at)                                                               \
	BY_COMMAND(at, t_addr, (IPC_SET, IN(t_segment)), (IPC_STAT, OUT(t_segment)), \
		   (SHM_STAT, OUT(t_segment)), (SHM_STAT_ANY, OUT(t_segment)),       \
		   (IPC_INFO, OUT(t_segment_limits)), (SHM_INFO, OUT(t_segment_usage)))
/* `wrap` leads from the register to a pointer of the given direction and target. */
#define SEM_BUFFER(at, wrap, otherwise)                                  \
	BY_COMMAND(at, otherwise, (IPC_SET, wrap(DIR_IN, t_semaphores)), \
		   (IPC_STAT, wrap(DIR_OUT, t_semaphores)),              \
		   (SEM_STAT, wrap(DIR_OUT, t_semaphores)),              \
		   (SEM_STAT_ANY, wrap(DIR_OUT, t_semaphores)),          \
		   (IPC_INFO, wrap(DIR_OUT, t_semaphore_limits)),        \
		   (SEM_INFO, wrap(DIR_OUT, t_semaphore_limits)))
#define INDIRECT(how, to) \
	POINTER(how, POINTER(how, to), .flags = TYPE_ON_ERROR, .show = show_indirect)

/* ipc passes the address of semctl's union, which holds the pointer. */
static void show_indirect(struct decoder *d, uint64_t addr)
{
	const struct type *inner = d->type->target;
	uint32_t pointer;

	if (decode_terse(d) || decode_read(d, addr, &pointer, sizeof(pointer)) ||
	    ((d->error || !pointer) && inner->target != &t_semaphore_limits))
		put_target(d, &t_addr, addr);
	else
		put_value(d, inner, pointer);
}

static const struct type t_msg_flags =
	FLAGS(NAMES("MSG_???", N(MSG_NOERROR), N(MSG_EXCEPT), N(MSG_COPY), N(IPC_NOWAIT)));

/* The size of the text is the parameter after the message. */
static void show_message(struct decoder *d, uint64_t addr)
{
	uint64_t size = d->arguments.list[2].value;
	char type[8];

	if (!decode_fetch(d, addr, type, decode_word(d)))
		return;
	put_open(d, GROUP_STRUCT);
	put_int(member(d, "mtype"), load_int(type, decode_word(d)));
	put_buffer_at(member(d, "mtext"), addr + decode_word(d), size, 0);
	put_close(d);
}

/* The old form of ipc's msgrcv passes the message and its type in a structure. */
static void show_wrapped_message(struct decoder *d, uint64_t addr)
{
	uint32_t message;

	if (decode_fetch(d, addr, &message, sizeof(message)))
		show_message(d, message);
}

static void show_wrapped_type(struct decoder *d, uint64_t addr)
{
	int32_t pair[2];
	int err = decode_read(d, addr, pair, sizeof(pair));

	if (err)
		put_unread(d, addr, err);
	else
		put_int(d, pair[1]);
}

/* The type, then the text. Its size is in register 2 under ipc as well. */
static const struct type t_message =
	TYPE(.kind = KIND_STRUCT, LONG_SIZED, .target = &BYTES(ARG(2)));
static const struct type t_sent = IN(t_message, .show = show_message);
static const struct type t_received = OUT(t_message, .show = show_message);
static const struct type t_wrapper = ARRAY(IN(t_message), CONST(2), .flags = TYPE_WHOLE);

static const struct type t_operation =
	STRUCT(struct uapi_sembuf, (sem_num, t_u16), (sem_op, t_s16),
	       (sem_flg, FLAGS(NAMES("SEM_???", N(SEM_UNDO), N(IPC_NOWAIT)))));
static const struct type t_attach_flags =
	FLAGS(NAMES("SHM_???", N(SHM_RDONLY), N(SHM_RND), N(SHM_REMAP), N(SHM_EXEC)));

#define SHARED_MEMORY (CLASS_IPC | CLASS_MEMORY)

SYSCALL(msgget, CLASS_IPC, r_int, (key, t_key), (msgflg, t_get_flags));
SYSCALL(msgsnd, CLASS_IPC, r_int, (msqid, t_int), (msgp, t_sent), (msgsz, t_ulong),
	(msgflg, t_msg_flags));
SYSCALL(msgrcv, CLASS_IPC, r_int, (msqid, t_int), (msgp, t_received), (msgsz, t_ulong),
	(msgtyp, t_long), (msgflg, t_msg_flags));
SYSCALL(msgctl, CLASS_IPC, r_int, (msqid, t_int), (cmd, t_msg_command), (buf, MSG_BUFFER(1)));
SYSCALL(semget, CLASS_IPC, r_int, (key, t_key), (nsems, t_int), (semflg, t_get_flags));
SYSCALL(semop, CLASS_IPC, r_int, (semid, t_int), (sops, IN(ARRAY(t_operation, ARG32(2)))),
	(nsops, t_uint));
SYSCALL(semtimedop, CLASS_IPC, r_int, (semid, t_int), (sops, IN(ARRAY(t_operation, ARG32(2)))),
	(nsops, t_uint), (timeout, IN(t_timespec64)));
SYSCALL(semctl, CLASS_IPC, r_int, (semid, t_int), (semnum, t_int), (cmd, t_sem_command),
	(arg, SEM_BUFFER(2, POINTER, t_addr)));
SYSCALL(shmget, CLASS_IPC, r_int, (key, t_key), (size, t_ulong), (shmflg, t_shm_get_flags));
SYSCALL(shmat, SHARED_MEMORY, r_address, (shmid, t_int), (shmaddr, t_addr),
	(shmflg, t_attach_flags));
SYSCALL(shmdt, SHARED_MEMORY, r_int, (shmaddr, t_addr));
SYSCALL(shmctl, CLASS_IPC, r_int, (shmid, t_int), (cmd, t_shm_command), (buf, SHM_BUFFER(1)));

/* The same through the compat ipc(call, first, second, third, ptr, fifth). */

/* ipc's shmat returns 0, and stores the address where `third` points. */
static void show_attached(struct decoder *d, uint64_t unused)
{
	uint32_t addr;
	int err = decode_read(d, d->regs->args[3], &addr, sizeof(addr));

	put_hex(d, err ? 0 : addr);
	put_comment(d, err == -ENODATA ? "not captured" : NULL);
}

static void show_attach_flags(struct decoder *d, uint64_t unused)
{
	put_value(d, &t_attach_flags, d->regs->args[2]);
}

static const struct result r_attached = { &CUSTOM_LONG(show_attached) };

SYSCALL(ipc, CLASS_IPC, r_int, (call, t_uint), (first, t_hex), (second, t_hex), (third, t_hex),
	(ptr, t_hex), (fifth, t_hex));
SYSCALL(ipc_msgget, CLASS_IPC, r_int, (key, t_key, AT(1)), (msgflg, t_get_flags));
SYSCALL(ipc_msgsnd, CLASS_IPC, r_int, (msqid, t_int, AT(1)), (msgp, t_sent, AT(4)),
	(msgsz, t_ulong, AT(2)), (msgflg, t_msg_flags));
SYSCALL(ipc_msgrcv, CLASS_IPC, r_int, (msqid, t_int, AT(1)),
	(message,
	 TYPE(CASES(ARG32(0),
		    PARAMS((msgp, t_received, AT(4)), (msgsz, t_ulong, AT(2)),
			   (msgtyp, t_long, AT(5))),
		    (0, PARAMS((msgp, OUT(t_wrapper, .show = show_wrapped_message), AT(4)),
			       (msgsz, t_ulong, AT(2)),
			       (msgtyp, IN(t_wrapper, .show = show_wrapped_type), AT(4))))),
	      .mask = 0xffff0000)),
	(msgflg, t_msg_flags, AT(3)));
SYSCALL(ipc_msgctl, CLASS_IPC, r_int, (msqid, t_int, AT(1)), (cmd, t_msg_command),
	(buf, MSG_BUFFER(2), AT(4)));
SYSCALL(ipc_semget, CLASS_IPC, r_int, (key, t_key, AT(1)), (nsems, t_int), (semflg, t_get_flags));
SYSCALL(ipc_semop, CLASS_IPC, r_int, (semid, t_int, AT(1)),
	(sops, IN(ARRAY(t_operation, ARG32(2))), AT(4)), (nsops, t_uint, AT(2)));
SYSCALL(ipc_semtimedop, CLASS_IPC, r_int, (semid, t_int, AT(1)),
	(sops, IN(ARRAY(t_operation, ARG32(2))), AT(4)), (nsops, t_uint, AT(2)),
	(timeout, IN(t_timespec), AT(5)));
SYSCALL(ipc_semctl, CLASS_IPC, r_int, (semid, t_int, AT(1)), (semnum, t_int), (cmd, t_sem_command),
	(arg, SEM_BUFFER(3, INDIRECT, IN(t_addr))));
SYSCALL(ipc_shmget, CLASS_IPC, r_int, (key, t_key, AT(1)), (size, t_ulong),
	(shmflg, t_shm_get_flags));
SYSCALL(ipc_shmat, SHARED_MEMORY, r_attached, (shmid, t_int, AT(1)), (shmaddr, t_addr, AT(4)),
	(shmflg, IN_AGAIN(t_uint, .show = show_attach_flags), AT(3)));
SYSCALL(ipc_shmdt, SHARED_MEMORY, r_int, (shmaddr, t_addr, AT(4)));
SYSCALL(ipc_shmctl, CLASS_IPC, r_int, (shmid, t_int, AT(1)), (cmd, t_shm_command),
	(buf, SHM_BUFFER(2), AT(4)));

#define QUEUE_ATTRIBUTES(flags)                                                           \
	ABI_STRUCT(mq_attr, (mq_flags, flags), (mq_maxmsg, t_long), (mq_msgsize, t_long), \
		   (mq_curmsgs, t_long))

static const struct type t_queue_attributes =
	QUEUE_ATTRIBUTES(FLAGS(NAMES("O_???", N(O_NONBLOCK))));

#define MQ_CALLS(suffix, timespec)                                                         \
	SYSCALL(mq_timedsend##suffix, CLASS_DESC | CALL_WRITES, r_int, (mqdes, t_fd),      \
		(msg_ptr, IN(BYTES(ARG(2)))), (msg_len, t_ulong), (msg_prio, t_uint),      \
		(abs_timeout, IN(timespec)));                                              \
	SYSCALL(mq_timedreceive##suffix, CLASS_DESC | CALL_READS, r_int, (mqdes, t_fd),    \
		(msg_ptr, OUT(BYTES(RET()))), (msg_len, t_ulong), (msg_prio, OUT(t_uint)), \
		(abs_timeout, IN(timespec)))

MQ_CALLS(, t_timespec);
MQ_CALLS(_time64, t_timespec64);
SYSCALL(mq_open, CLASS_DESC, r_fd, (name, t_name), (oflag, t_open_flags),
	(creation,
	 TYPE(CASES(ARG32(1), PARAMS((mode, t_mode), (attr, IN(QUEUE_ATTRIBUTES(t_hex_long)))),
		    (0, t_none)),
	      .mask = O_CREAT)));
SYSCALL(mq_unlink, 0, r_int, (name, t_name));
SYSCALL(mq_notify, CLASS_DESC, r_int, (mqdes, t_fd), (sevp, IN(t_sigevent)));
SYSCALL(mq_getsetattr, CLASS_DESC, r_int, (mqdes, t_fd), (newattr, IN(t_queue_attributes)),
	(oldattr, OUT(t_queue_attributes)));
