// Stacks of each kind that Go has. Where the runtime can describe one, mark() prints it.
//
//	gopher [marks]	call mark() in each scene
//	gopher system	make system calls on the system stack and in a signal handler
//	gopher steps	stop for a debugger, and cross between stacks in every way
//	gopher spin	use the CPU below mark(), much of it on other stacks
//	gopher wait	sleep below mark() until stdin ends
//	gopher grow	call descend() 2001 times, on a stack that must grow
package main

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	action = func() { syscall.RawSyscall(syscall.SYS_GETPPID, 0, 0, 0) }
	kept   [64][]byte
	sink   int
)

func init() { runtime.LockOSThread() }

// Prints its callers on one line, each as "function file line address;", and acts.
//
//go:noinline
func mark() {
	var pcs [256]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	print("callers ")
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		print(frame.Function, " ", frame.File, " ", frame.Line, " ", frame.PC+1, ";")
	}
	println()
	action()
}

func inner() { mark() }
func outer() { inner() }

//go:noinline
func generic[T any](value T) T { outer(); return value }

type small struct{ a, b int }
type large struct{ a, b int }

func (small) visit() { mark() }

//go:noinline
func (large) visit() { mark() }

// Called through wrappers, of which the first has its method inlined.
var visitors = []interface{ visit() }{small{}, large{}}

//go:noinline
func worker(done chan bool) { mark(); done <- true }

//go:noinline
func descend(depth int, then func()) int {
	var room [40]int
	room[depth%40] = depth
	if depth == 0 {
		then()
		return 0
	}
	return descend(depth-1, then) + room[sink%40]
}

//go:noinline
func größe() {
	var room [20000]byte
	room[sink] = 1
	mark()
	kept[0] = append(kept[0], room[sink])
}

//go:noinline
func load(from *int) int { return *from }

//go:noinline
func fault(then func()) {
	defer func() { then(); recover() }()
	sink = load(nil)
}

func marks() {
	done := make(chan bool)
	outer()
	generic("")
	for _, each := range visitors {
		each.visit()
	}
	go worker(done)
	<-done
	descend(100, mark)
	größe()
	fault(mark)
	marksWithC()
}

//go:noinline
func allocate(size int) { kept[sink%64] = make([]byte, size) }

//go:noinline
func interrupt() { syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGURG) }

//go:noinline
func spawn() {
	pid, _ := syscall.ForkExec("/nowhere", nil, nil)
	sink += pid
}

// A collection must stop it, and only a signal can.
//
//go:noinline
func loop() {
	var done int32
	go func() { runtime.GC(); atomic.StoreInt32(&done, 1) }()
	for atomic.LoadInt32(&done) == 0 {
	}
}

func system() {
	allocate(200 << 20)
	interrupt()
	spawn()
	loop()
}

func steps() {
	runtime.Breakpoint()
	runtime.UnlockOSThread()
	runtime.Gosched()
	time.Since(time.Now())
	allocate(40000)
	interrupt()
	descend(25, func() {})
	stepsWithC()
	syscall.RawSyscall(syscall.SYS_EXIT_GROUP, 0, 0, 0)
}

func spin() {
	for end := time.Now().Add(500 * time.Millisecond); time.Now().Before(end); {
		allocate(40000)
		for i := 0; i < 20; i++ {
			time.Now()
		}
		interrupt()
		stepsWithC()
	}
}

func wait() { syscall.Read(0, make([]byte, 1)) }

func run(mode string) {
	if mode == "marks" {
		marks()
	} else if mode == "grow" {
		descend(2000, func() {})
	} else {
		action = map[string]func(){"system": system, "steps": steps, "spin": spin, "wait": wait}[mode]
		outer()
	}
}

func main() { run(append(os.Args, "marks")[1]) }
