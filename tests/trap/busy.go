// Eight goroutines read the file "input" a byte at a time. With an argument, stacks grow, the collector and the profiler
// run, and a child is started meanwhile.
package main

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"sync"
)

func readAtDepth(depth int, file *os.File, from int, to int) {
	var frame [256]byte
	if depth > 0 {
		readAtDepth(depth-1, file, from, to)
		return
	}
	for offset := from; offset < to; offset++ {
		if count, _ := file.Read(frame[:1]); count != 1 || int(frame[0]) != offset%251 {
			panic("a read gave the wrong byte")
		}
	}
}

func main() {
	const piece = 1000
	disturbed := len(os.Args) > 1
	if disturbed {
		pprof.StartCPUProfile(io.Discard)
	}
	var readers sync.WaitGroup
	for reader := 0; reader < 8; reader++ {
		readers.Add(1)
		go func() {
			defer readers.Done()
			file, _ := os.Open("input")
			status, _ := file.Stat()
			for from := 0; from+piece <= int(status.Size()); from += piece {
				readAtDepth(from/piece%64, file, from, from+piece)
				if disturbed && from/piece%8 == 0 {
					runtime.GC()
				}
			}
		}()
	}
	if disturbed && exec.Command("true").Run() != nil {
		panic("the child failed")
	}
	readers.Wait()
}
