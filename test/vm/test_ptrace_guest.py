"""The ptrace engine on the older kernels, and refusals that need the machine's settings changed."""
from harness.strace import scenes


def test_threads_seccomp_and_injection(vm):
    result = vm.run(f"""ktrace syscalls --engine=ptrace -fq -e execve {scenes()} exec-in-thread
        ktrace syscalls -fq --seccomp-bpf -e chdir -e fault=chdir:when=2 {scenes()} chdirs""")
    assert "+++ superseded by execve" in result.stderr and result.stdout == "ok ENOSYS ok ok ok ok "


def test_yama_and_kernel_threads(vm):
    result = vm.run("""scope=/proc/sys/kernel/yama/ptrace_scope; before=$(cat $scope)
        user() { setpriv --reuid=1234 --regid=1234 --clear-groups "$@"; }
        cp "$(command -v ktrace)" /tmp/kt; chmod 755 /tmp/kt
        echo 1 >$scope
        user sh -c 'sleep 100 & /tmp/kt syscalls -p $!; kill $!'
        user /tmp/kt syscalls -D -qq -e exit_group true 2>&1 | cat
        echo 2 >$scope
        user /tmp/kt syscalls true
        echo $before >$scope
        ktrace syscalls --engine=ptrace -p 2""")
    descendants, root_only, kernel_thread = result.stderr.splitlines()
    assert "ptrace_scope is 1" in descendants and "ptrace_scope is 2" in root_only
    assert "kernel thread" in kernel_thread and result.stdout.startswith("exit_group(0)")
