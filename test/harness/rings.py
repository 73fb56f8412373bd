"""What test/programs/ring_user.c submits, and how a trace of it is held to the CQEs that it reaped."""
import errno
import re

from harness import Record, program, records

SCENES = "files sockets waits fixed multishot refused silent stuck polled"

# With -y. "*" is any text.
LINES = """\
openat(AT_FDCWD<*>, "/nonexistent/ring.conf", O_RDONLY) = -1 ENOENT *
openat(AT_FDCWD<*>, "data", O_RDWR|O_CREAT, 0600) = 4<*/data>
write(4<*/data>, "hello", 5) = 5
pwrite64(4<*/data>, "world", 5, 4294967296) = 5
pread64(4<*/data>, "ello", 4, 1) = 4
preadv(4<*/data>, [{iov_base="he", iov_len=2}, {iov_base="llo", iov_len=3}], 2, 0) = 5
pwritev2(4<*/data>, [{iov_base="he", iov_len=2}, {iov_base="llo", iov_len=3}], 2, 5, RWF_DSYNC) = 5
fdatasync(4<*/data>) = 0
statx(AT_FDCWD<*>, "missing", AT_STATX_SYNC_AS_STAT, STATX_SIZE, 0x*) = -1 ENOENT *
close(4<*/data>) = 0
mkdirat(AT_FDCWD<*>, "old", 0700) = 0
renameat2(AT_FDCWD<*>, "old", AT_FDCWD<*>, "new", 0) = 0
unlinkat(AT_FDCWD<*>, "new", AT_REMOVEDIR) = 0
socket(AF_INET, SOCK_STREAM, IPPROTO_IP) = 5<socket:*>
connect(5<*>, {sa_family=AF_INET, *"127.0.0.1")}, 16) = -1 ECONNREFUSED *
connect(6<*>, {sa_family=AF_INET, *"127.0.0.1")}, 16) = 0
accept4(4<*>, {sa_family=AF_INET, *"127.0.0.1")}, [16], SOCK_CLOEXEC) = 7<socket:*>
sendto(6<*>, "ping", 4, 0, NULL, 0) = 4
recvfrom(7<*>, "ping", 9, 0, NULL, NULL) = 4
sendto(6<*>, "pong", 4, 0, NULL, 0) = 4
recvmsg(7<*>, {*msg_iov=[{iov_base="pong", iov_len=9}]*}, 0) = 4
shutdown(6<*>, SHUT_WR) = 0
timeout({tv_sec=0, tv_nsec=60000000}, 0, 0) = -1 ETIME *
read(8<pipe:*>, 0x*, 1) = -1 ECANCELED *
link_timeout({tv_sec=0, tv_nsec=1000}, 0) = -1 ETIME *
poll_add(8<pipe:*>, POLLIN, 0) = -1 ECANCELED *
async_cancel(0, 0x1a) = 0
openat(AT_FDCWD<*>, "target", O_WRONLY|O_CREAT, 0600) = fixed:0<*/target>
pread64(fixed:1<*/source>, "copy me", 7, 0) = 7
pwrite64(fixed:0<*/target>, "copy me", 7, 0) = 7
close(fixed:0<*/target>) = 0
provide_buffers(0x*, 64, 4, 7, 0) = 0
recvfrom(11<*>, "one", 0, 0, NULL, NULL) = 3
recvfrom(11<*>, "three", 0, 0, NULL, NULL) = 5
recvfrom(11<*>, NULL, 0, 0, NULL, NULL) = 0
recvfrom(12<*>, "single", 64, 0, NULL, NULL) = 6
io_uring_op(200 /* IORING_OP_??? */, 9, 0, NULL, 0, 0) = -1 EINVAL *
nop() = -1 ECANCELED *
openat(AT_FDCWD<*>, "refused", O_RDONLY) = -1 EINVAL *
pwrite64(14</dev/null>, "a", 1, 0) = 1
nop() = 0
""".splitlines() + ["close(99) = -1 EBADF *"] * 19 + """\
pwrite64(14</dev/null>, "bc", 2, 0) = 2
read(15<pipe:*>, <unfinished ...>) = ?
openat(AT_FDCWD<*>, "/nonexistent/polled", O_RDONLY) = -1 ENOENT *""".splitlines()

RARER_LINES = """\
setxattr("file", "user.a", "one", 3, XATTR_CREATE) = 0
fsetxattr(4, "user.b", "four", 4, 0) = 0
getxattr("file", "user.b", "four", 9) = 4
fgetxattr(4, "user.a", "one", 9) = 3
splice(4, 2, 7, -1, 9, SPLICE_F_MORE) = 5
tee(6, 9, 3, 0) = 3
epoll_ctl(5, EPOLL_CTL_ADD, 6, {events=EPOLLIN, data={u32=7, u64=7}}) = 0
fallocate(4, FALLOC_FL_KEEP_SIZE, 2, 4096) = 0
fadvise64(4, 1, 5, POSIX_FADV_RANDOM) = 0
madvise(0x*, 4096, MADV_RANDOM) = 0
sync_file_range(4, 1, 2, SYNC_FILE_RANGE_WRITE) = 0
symlinkat("file", AT_FDCWD, "soft") = 0
linkat(AT_FDCWD, "soft", AT_FDCWD, "hard", AT_SYMLINK_FOLLOW) = 0
openat2(AT_FDCWD, "hard", {flags=O_RDONLY, resolve=RESOLVE_BENEATH}, 24) = 10""".splitlines()

NEWER_LINES = """\
waitid(P_ALL, 0, {si_signo=SIGCHLD, si_code=CLD_EXITED, *si_status=3, *}, WEXITED, NULL) = 0
futex_wake(0x*, 0x2, 9, FUTEX2_SIZE_U32) = 1
futex_wait(0x*, 5, 0x6, FUTEX2_SIZE_U32, NULL, *) = 0
futex_waitv([{val=0x4, uaddr=0x*, flags=FUTEX_32}], 1, 0, NULL, *) = -1 EAGAIN *
ftruncate(6, 4294967296) = 0
bind(4, {sa_family=AF_UNIX, sun_path="listener"}, 110) = 0
listen(4, 8) = 0
pipe2([7, 8], O_NONBLOCK) = 0
write(8, "many", 4) = 4
epoll_wait(5, [{events=EPOLLIN, data={u32=7, u64=7}}], 2, -1) = 1
provide_buffers(0x*, 64, 4, 3, 0) = 0
read(7, "many", 0) = 4
read(7, NULL, 0) = 0
fixed_fd_install(fixed:0, 0) = 8""".splitlines()


def ring_user() -> str:
    return program("ring_user.c", "-O1")


def lines_of(trace: str) -> list[str]:
    return [" ".join(line.split()[:-1]) for line in trace.splitlines()
            if line.endswith(" <io_uring>") and not line.endswith("...> <io_uring>")]


def assert_lines(trace: str, expected: list[str]) -> None:
    """In any order: kernels differ in that of a cancelled request and its canceller."""
    left = lines_of(trace)
    for line in expected:
        pattern = ".*".join(map(re.escape, line.split("*")))
        found = [each for each in left if re.fullmatch(pattern, each)]
        assert found, (line, left)
        left.remove(found[0])
    assert left == []


def operations(text: str) -> list[Record]:
    return [call for call in records(text, "syscall") if call.get("via") == "io_uring"]


def results(calls: list[Record]) -> list[tuple[int, int]]:
    """Of those that gave a CQE: their user_data and res."""
    return sorted((int(call["io_uring"]["user_data"], 16),
                   -getattr(errno, call["errno"]) if call["errno"] else call["ret"]) for call in calls
                  if "status" not in call and "IOSQE_CQE_SKIP_SUCCESS" not in call["io_uring"]["sqe_flags"])


def reaped(printed: str) -> list[tuple[int, int]]:
    return sorted((int(user_data), int(res)) for user_data, res in re.findall(r"^(\d+) (-?\d+)$", printed, re.M))
