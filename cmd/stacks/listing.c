#include "cmd/stacks/listing.h"

#include "core/base/alloc.h"
#include "core/base/log.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

static const char *const operators[16] = { "+=",  "-=",	 "*=", "/=", "|=", "&=",   "<<=",
					   ">>=", "= -", "%=", "^=", "=",  "s>>=", "= swap" };
static const char *const comparisons[16] = { NULL,  "==", ">",	">=", "&",  "!=", "s>",
					     "s>=", NULL, NULL, "<",  "<=", "s<", "s<=" };
static const char *const sizes[4] = { "u32", "u16", "u8", "u64" };

static void put_source(struct strbuf *buf, const struct bpf_insn *insn, char width)
{
	if (BPF_SRC(insn->code) == BPF_X)
		strbuf_printf(buf, "%c%d", width, insn->src_reg);
	else
		strbuf_put_int(buf, insn->imm);
}

static void put_arithmetic(struct strbuf *buf, const struct bpf_insn *insn)
{
	char width = BPF_CLASS(insn->code) == BPF_ALU ? 'w' : 'r';

	strbuf_printf(buf, "%c%d %s ", width, insn->dst_reg, operators[insn->code >> 4] ?: "?=");
	if (BPF_OP(insn->code) == BPF_NEG || BPF_OP(insn->code) == BPF_END)
		strbuf_printf(buf, "%c%d", width, insn->dst_reg);
	else
		put_source(buf, insn, width);
}

static void put_jump(struct strbuf *buf, const struct bpf_insn *insn, size_t at)
{
	char width = BPF_CLASS(insn->code) == BPF_JMP32 ? 'w' : 'r';

	if (BPF_OP(insn->code) == BPF_EXIT) {
		strbuf_puts(buf, "exit");
	} else if (BPF_OP(insn->code) == BPF_CALL && insn->src_reg == BPF_PSEUDO_CALL) {
		strbuf_printf(buf, "call %zd", (ssize_t)at + 1 + insn->off);
	} else if (BPF_OP(insn->code) == BPF_CALL) {
		strbuf_printf(buf, "call helper %+d", insn->imm);
	} else {
		if (comparisons[insn->code >> 4]) {
			strbuf_printf(buf, "if %c%d %s ", width, insn->dst_reg,
				      comparisons[insn->code >> 4]);
			put_source(buf, insn, width);
			strbuf_putc(buf, ' ');
		}
		strbuf_printf(buf, "goto %zd", (ssize_t)at + 1 + insn->off);
	}
}

/* Returns how many instructions it took. */
static size_t put_instruction(struct strbuf *buf, const struct bpf_insn *insn, size_t at)
{
	const char *size = sizes[BPF_SIZE(insn->code) >> 3];

	switch (BPF_CLASS(insn->code)) {
	case BPF_LD:
		if (insn->src_reg == BPF_PSEUDO_MAP_FD || insn->src_reg == BPF_PSEUDO_MAP_VALUE)
			strbuf_printf(buf, "r%d = map %d + %d", insn->dst_reg, insn->imm,
				      insn[1].imm);
		else
			strbuf_printf(buf, "r%d = 0x%x%08x", insn->dst_reg, insn[1].imm, insn->imm);
		return 2;
	case BPF_LDX:
		strbuf_printf(buf, "r%d = *(%s *)(r%d %+d)", insn->dst_reg, size, insn->src_reg,
			      insn->off);
		break;
	case BPF_ST:
		strbuf_printf(buf, "*(%s *)(r%d %+d) = %d", size, insn->dst_reg, insn->off,
			      insn->imm);
		break;
	case BPF_STX:
		strbuf_printf(buf, "%s*(%s *)(r%d %+d) %s r%d",
			      BPF_MODE(insn->code) == BPF_ATOMIC ? "lock " : "", size,
			      insn->dst_reg, insn->off,
			      BPF_MODE(insn->code) == BPF_ATOMIC ?
				      operators[insn->imm >> 4 & 0xf] ?: "exchange" :
				      "=",
			      insn->src_reg);
		break;
	case BPF_ALU:
	case BPF_ALU64:
		put_arithmetic(buf, insn);
		break;
	default:
		put_jump(buf, insn, at);
	}
	return 1;
}

static int put_program(struct strbuf *buf, const struct btf *btf, const struct bpf_program *program)
{
	_cleanup_(freep) struct bpf_line_info *lines = NULL;
	_cleanup_(freep) struct bpf_insn *insns = NULL;
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info), line = 0;

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		return log_errno("cannot read the loaded program");
	insns = xcalloc(1, info.xlated_prog_len + sizeof(*insns));
	lines = xcalloc(info.nr_line_info + 1, sizeof(*lines));
	info = (struct bpf_prog_info){
		.xlated_prog_len = info.xlated_prog_len,
		.xlated_prog_insns = (uintptr_t)insns,
		.nr_line_info = info.nr_line_info,
		.line_info_rec_size = sizeof(*lines),
		.line_info = (uintptr_t)lines,
	};
	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) ||
	    !info.xlated_prog_insns)
		return log_error(
			-EPERM,
			"the kernel does not show loaded programs to this user. Run as root, or without --debug.");

	strbuf_printf(buf, "%s:\n", bpf_program__name(program));
	for (size_t at = 0; at < info.xlated_prog_len / sizeof(*insns);) {
		for (; line < info.nr_line_info && lines[line].insn_off <= at; line++) {
			const char *text = btf__name_by_offset(btf, lines[line].line_off);

			if (*text)
				strbuf_printf(buf, "; %s:%u: %s\n",
					      basename(btf__name_by_offset(
						      btf, lines[line].file_name_off)),
					      BPF_LINE_INFO_LINE_NUM(lines[line].line_col),
					      text + strspn(text, " \t"));
		}
		strbuf_printf(buf, "%6zu: ", at);
		at += put_instruction(buf, &insns[at], at);
		strbuf_putc(buf, '\n');
	}
	strbuf_putc(buf, '\n');
	return 0;
}

int listing_put_object(struct strbuf *buf, const struct bpf_object *obj)
{
	struct bpf_program *program;
	int err = 0;

	bpf_object__for_each_program(program, obj)
		if (!err && bpf_program__autoload(program))
			err = put_program(buf, bpf_object__btf(obj), program);
	return err;
}
