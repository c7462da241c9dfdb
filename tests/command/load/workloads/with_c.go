// Go opens and closes the files with its own system calls, and C writes to them.
package main

// #include <unistd.h>
// static void fill(int fd, int size) { static char data[1000]; if (write(fd, data, size) != size) _exit(1); }
import "C"
import (
	"fmt"
	"os"
)

func main() {
	for size := 1; size <= 3; size++ {
		file, _ := os.Create(fmt.Sprint("file", size))
		for call := 0; call < 100; call++ {
			C.fill(C.int(file.Fd()), C.int(size))
		}
		file.Close()
	}
	os.Exit(7)
}
