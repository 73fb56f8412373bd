"""Only the processor's own folders, reached through core/arch/arch.h, know what the processor is."""
import re

import pytest

from harness import ROOT

# What is wrong, its pattern, and a line that has the fault.
RULES = {
    "includes a processor's file": (r'#\s*include\s*["<].*\b(x86_64/|arm64/|sys/(user|reg|io)\.h|cpuid\.h)',
                                    '#include "symbols/x86_64/orc.h"'),
    "names a register": (r"\b([re](ip|sp|bp|[a-d]x|si|di)|orig_[re]?ax|[fg]sbase|user_regs_struct)\b"
                         r"|(\.|->)(bp|[a-d]x|[sd]i|[cs]s|r[89]|r1[0-5])\b|\bUNWIND_(AX|LR)\b|\bORC_BASE_"
                         r"|\b(orig_x0|syscallno|pstate|tp_value)\b",
                         "return regs->orig_rax;"),
    "names an ABI": (r"(?i)x86|arm64|aarch64|\ba64_|i386|ia32|amd64|__x64|\bEM_386\b|\bTS_COMPAT\b",
                     "if (abi == ABI_I386)"),
    "uses Zydis": (r"(?i)zydis", "ZydisDecoder decoder;"),
    "defines a page size": (r"#\s*define\s+(?!UNWIND_PAGE_)\w*PAGE(_SIZE|_BYTES|_BITS|_SHIFT)?\s+\(?\d",
                            "#define PAGE 4096"),
}
# Pasted text can come from any processor, whichever ktrace runs on.
READS_TEXT = "cmd/bt/paste/"
# So can a dump, so bt has the folders of all.
LISTS_PROCESSORS = "cmd/bt/kernel/processor"
# The tables of names have those of all processors, as the kernel's headers do: N(AUDIT_ARCH_I386).
NAMED_CONSTANT = r"\b[NV]\(\w+"


def portable_lines():
    """Each line of C outside the processor's folders, without its comments."""
    for top in ("bpf", "cmd", "core", "symbols"):
        for path in sorted((ROOT / top).rglob("*.[ch]")):
            name = path.relative_to(ROOT)
            if {"x86_64", "arm64"} & set(name.parts) or str(name.with_suffix("")) == LISTS_PROCESSORS:
                continue
            code = re.sub(r'("(?:\\.|[^"\\\n])*")|/\*.*?\*/', lambda found: found[1] or "\n" * found[0].count("\n"),
                          path.read_text(), flags=re.S)
            for number, line in enumerate(code.splitlines(), 1):
                yield f"{name}:{number}", line


@pytest.mark.parametrize("rule", RULES)
def test_no_portable_file(rule):
    pattern, example = RULES[rule]
    assert re.search(pattern, example)
    wrong = []
    for place, line in portable_lines():
        if place.startswith(READS_TEXT) and not line.startswith("#"):
            line = re.sub(r'"[^"]*"', "", line)
        if re.search(pattern, re.sub(NAMED_CONSTANT, "", line)):
            wrong.append(f"{place}: {line.strip()}")
    assert not wrong, "\n".join(wrong)
