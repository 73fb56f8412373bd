// Built once as a program and once as a library, this puts two Go runtimes in one process.
//
//	host LIBRARY	call the library's Call(), often enough for a tracer to load its tables
package main

/*
#include <dlfcn.h>

static void call_in(const char *path)
{
	((void (*)(void))dlsym(dlopen(path, RTLD_NOW), "Call"))();
}
*/
import "C"

import (
	"os"
	"syscall"
	"time"
)

//export Call
func Call() { syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0) }

//go:noinline
func library(path string) { C.call_in(C.CString(path)) }

func main() {
	for i := 0; i < 30; i++ {
		library(os.Args[1])
		time.Sleep(10 * time.Millisecond)
	}
}
