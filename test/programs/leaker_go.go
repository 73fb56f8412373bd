// Calls malloc from goroutines whose stacks grow, and so move, between the calls.
package main

/*
#include <stdlib.h>
__attribute__((noinline)) void *at_go(void) { void *volatile block = malloc(401); return block; }
*/
import "C"

import (
	"fmt"
	"runtime"
)

func descend(depth int) int {
	var room [512]int
	room[depth] = depth
	if depth == 0 {
		C.at_go()
		runtime.GC()
		return 0
	}
	C.free(C.at_go())
	return descend(depth-1) + room[depth]
}

func main() {
	sums := make(chan int)
	for i := 0; i < 4; i++ {
		go func() { sums <- descend(50) }()
	}
	fmt.Println(<-sums + <-sums + <-sums + <-sums)
}
