"""The examples of the README and the manual pages, on every kernel. test/vm/test_guide.py runs those of the guide."""
import datetime
import re
import xml.dom.minidom

from harness.dumps import backtraces, image, names

# With the journal's commit left out, each write is one bio.
DISK = "mkfs.ext4 -qF -b 4096 -O ^has_journal -E lazy_itable_init=0 /dev/vda 16M; mkdir srv; mount /dev/vda srv"


def refused(kernel, record_property, command):
    if kernel.version >= (6, 1):
        return False
    result = kernel.run(command)
    assert result.returncode == 1 and "Linux 6.1" in result.stderr
    record_property("outcome", "refused")
    return True


def test_exit_t_utc(kernel):
    before, _, *rows, pid, after = kernel.output("""
        date -u +%T.%3N; TZ=XYZ-5 start exit -t --utc
        sh -c 'exit 3' & pid=$!; wait $pid; stop; echo $pid; date -u +%T.%3N""").splitlines()
    [time] = [row.split()[0] for row in rows if re.search(rf" sh +{pid} .* code 3$", row)]
    start, seen, end = (datetime.datetime.strptime(text, "%H:%M:%S.%f") for text in (before, time, after))
    assert (seen - start) % datetime.timedelta(days=1) <= (end - start) % datetime.timedelta(days=1)


def test_stacks_K_submit_bio(kernel):
    text = kernel.output("""
        start stacks -K submit_bio; dd if=/dev/vda of=/dev/null bs=4k count=25 iflag=direct status=none; stop""")
    assert re.search(rf"\n  submit_bio\n(  \S+\n)*  blkdev_read_iter\n(  \S+\n)*  {kernel.call_entry}\n    25\n", text)


def test_exit_x_l(kernel):
    text = kernel.run("ktrace exit -x -l -- sh -c 'sleep 9 & kill $!; wait; ls /nope'").stdout
    assert re.search(r"signal 15 \(TERM\), sent by sh \[\d+\]", text) and re.search(r"\nls .* code 2 +ls /nope\n", text)


def test_bio_l_and_summary(kernel):
    rows, _, summary = kernel.output(f"""
        {DISK}; sync; start bio -l
        dd if=/dev/zero of=srv/db bs=4k count=1 oflag=direct status=none
        dd if=/dev/zero of=srv/app.log bs=256k count=1 status=none; sync; stop
        echo SUMMARY; start bio --summary-only 100
        dd if=srv/app.log of=/dev/null bs=4k iflag=direct status=none; stop; umount srv""").partition("SUMMARY")
    assert re.search(r" dd +\d+ +vda +W \d+ +4096 .*/srv/db\n", rows)
    assert re.search(r" dd +\d+ +vda +W \d+ +262144 .* writeback,(sync,)?via=kworker.*/srv/app\.log\n", rows), rows
    assert "/srv/app.log" in summary and re.search(r"\n +64 +262144 .* dd\n", summary)


def test_stacks_callers(kernel, record_property):
    command = "cp /dev/shm/bin/callers .; ktrace stacks ./callers:leaf_a -- ./callers"
    if not refused(kernel, record_property, command):
        assert "\n  leaf_a\n  mid\n  main\n  __libc_start_call_main\n  __libc_start_main\n  _start\n    300\n" in \
            kernel.output(command)


def test_stacks_sample_p(kernel):
    text = kernel.output("""
        dd if=/dev/zero of=/dev/null bs=1M & pid=$!
        ktrace stacks --sample 99 -p $pid -D 1; status=$?; kill $pid; exit $status""")
    assert "\n  read_zero\n" in text


def test_stacks_page_faults(kernel):
    probe, entry = ("handle_mm_fault", "el0_da") if kernel.processor == "arm64" else \
        ("t:exceptions:page_fault_user", "asm_exc_page_fault")
    text = kernel.output(f"""
        contention fork 1 100000000 & pid=$!
        ktrace stacks -p $pid -D 1 {probe}; status=$?; kill $pid; exit $status""")
    assert f"\n  {entry}\n" in text


def test_stacks_flamegraph(kernel):
    picture = kernel.output("""
        ktrace stacks --sample 499 --flamegraph cpu.svg -- dd if=/dev/zero of=/dev/null bs=1M count=300 >/dev/null
        cat cpu.svg""")
    titles = xml.dom.minidom.parseString(picture).getElementsByTagName("title")
    assert any(title.firstChild.data.startswith("read_zero") for title in titles)


def test_syscalls_failures(kernel):
    assert re.search(r"1 ENOENT +openat +/etc/app\.conf\n",
                     kernel.run("ktrace syscalls -f --failures -- sh -c 'cat /etc/app.conf'").stderr)


def test_syscalls_y_p(kernel):
    text = kernel.output("""
        mkfifo pipe; exec 5<>pipe; cat <&5 & pid=$!
        until grep -q pipe_read /proc/$pid/stack; do sleep 0.1; done
        ktrace syscalls -y -p $pid --duration 0.5 2>&1; status=$?; kill $pid; exit $status""")
    assert re.search(r"read\(0</dev/shm/\d+/pipe>, ", text)


def test_bt_state_D(kernel):
    text = kernel.output(f"""
        {DISK}; fsfreeze -f srv; mkdir srv/a & mkdir srv/b &
        until [ "$(ps -C mkdir -o state= | xargs)" = "D D" ]; do sleep 0.1; done
        ktrace bt --state D --group; status=$?; fsfreeze -u srv; wait; umount srv; exit $status""")
    assert re.search(r"2 tasks in state D: mkdir", text) and "mnt_want_write" in text


def test_bt_core_and_text(kernel):
    """The last for its kernel, which it ends."""
    core, log = kernel.crash()
    vmlinuz = ["--kernel", image(kernel.kernel)]
    [dumped] = backtraces("--core", core, *(vmlinuz if kernel.version < (6, 0) else []))
    [pasted] = backtraces("--text", log, *vmlinuz)
    core.unlink()
    # The kernel's own unwinder has marked the words that it doubts.
    logged = re.search(r"Call [Tt]race:(.*?)(RIP: 0033|SMP: stopping)", log.read_text(), re.S)[1]
    truth = re.findall(r"\] +([\w.]+)\+0x\w+/", logged)
    # That function ends in its call, for which arm64 names the next one.
    truth = truth[truth.index("__handle_sysrq" if kernel.processor == "arm64" else "sysrq_handle_crash"):]
    assert "sysrq_handle_crash" in names(dumped) and "sysrq_handle_crash" in names(pasted)
    assert names(dumped)[-len(truth):] == truth and dumped["complete"]
    assert names(pasted)[-len(truth):] == truth
