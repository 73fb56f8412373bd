/*
 * pid_filter: the least that a BPF syscall tracer costs other processes. It attaches a test for a
 * pid that nobody has to every entry and exit, says so, and waits for the end of its input.
 */
#include <bpf/bpf.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	const struct bpf_insn filter[] = {
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_pid_tgid },
		{ .code = BPF_ALU64 | BPF_RSH | BPF_K, .imm = 32 },
		{ .code = BPF_JMP | BPF_JEQ | BPF_K, .imm = 1 << 30, .off = 1 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", filter,
				    sizeof(filter) / sizeof(filter[0]), NULL);

	if (program < 0 || bpf_raw_tracepoint_open("sys_enter", program) < 0 ||
	    bpf_raw_tracepoint_open("sys_exit", program) < 0) {
		perror("pid_filter");
		return 1;
	}
	puts("attached");
	fflush(stdout);
	return getchar() != EOF;
}
