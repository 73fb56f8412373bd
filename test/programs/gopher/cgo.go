package main

/*
#cgo CFLAGS: -O1
void c_relay(int depth, int marks);
void c_start_thread(void);
*/
import "C"

// Each callback makes the stack grow, so that it moves under the C that has called it.
//
//export callback
func callback(depth, marks C.int) {
	if depth > 0 {
		descend(int(marks)*30, func() { C.c_relay(depth-1, marks) })
	} else if marks != 0 {
		mark()
	} else {
		allocate(40000)
	}
}

// For a program that loads this as a library.
//
//export Marks
func Marks() { marks() }

func marksWithC() {
	C.c_relay(2, 1)
	C.c_start_thread()
}

func stepsWithC() { C.c_relay(1, 0) }
