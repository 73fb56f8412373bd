/* What bpf/stack/kernel_names.bpf.h and core/stack/kernel_names.c share. */
#pragma once

/* "name+0xoffset/0xsize [module]", or only "0xaddress". */
struct kernel_name {
	char text[512];
};
