// Eight goroutines write 25 pieces of 1,000 bytes each to "data", which is then read back in pieces of 4,096.
package main

import (
	"io"
	"os"
	"sync"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	file, err := os.Create("data")
	must(err)
	var writers sync.WaitGroup
	for writer := 0; writer < 8; writer++ {
		writers.Add(1)
		go func(first int) {
			defer writers.Done()
			for piece := first; piece < first+25; piece++ {
				_, err := file.WriteAt(make([]byte, 1000), int64(piece)*1000)
				must(err)
			}
		}(writer * 25)
	}
	writers.Wait()
	for err == nil {
		_, err = file.Read(make([]byte, 4096))
	}
	if err != io.EOF {
		panic(err)
	}
	must(file.Close())
}
