// Built once as a program and once as a plugin.
//
//	plugged PLUGIN	call the plugin's Call(), often enough for a tracer to load its tables
package main

// #include <unistd.h>
import "C"

import (
	"os"
	"plugin"
	"time"
)

func Call() { C.getppid() }

func main() {
	loaded, _ := plugin.Open(os.Args[1])
	call, _ := loaded.Lookup("Call")
	for i := 0; i < 30; i++ {
		call.(func())()
		time.Sleep(10 * time.Millisecond)
	}
}
