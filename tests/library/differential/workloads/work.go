// Goroutines write files, and a child counts lines that it gets through a pipe. One of two other files supplies save.
package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"sync"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	names := []string{"part0", "part1", "part2"}
	var writers sync.WaitGroup
	for _, name := range names {
		writers.Add(1)
		go func(name string) {
			defer writers.Done()
			check(save(name, bytes.Repeat([]byte(name+"\n"), 100)))
		}(name)
	}
	writers.Wait()
	var parts [][]byte
	for _, name := range names {
		part, err := os.ReadFile(name)
		check(err)
		parts = append(parts, part)
	}
	check(save("result", bytes.Join(parts, nil)))

	child := exec.Command("wc", "-l")
	child.Stdin = bytes.NewReader(parts[0])
	child.Stderr = os.Stderr
	answer, err := child.Output()
	check(err)
	fmt.Printf("%d parts, child says %s", len(parts), answer)
}
