// Only main waits in a system call. Every other thread is one of the runtime's, and has no work.
package main

import (
	"bufio"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"time"
)

func main() {
	var held sync.Mutex

	held.Lock()
	go held.Lock()
	go time.Sleep(time.Hour)
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	runtime.GC()
	fmt.Println()
	bufio.NewReader(os.Stdin).ReadByte()
}
