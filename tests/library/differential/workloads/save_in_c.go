package main

/*
#include <fcntl.h>
#include <unistd.h>

static int save(const void* name, const void* content, size_t size) {
    int file = creat(name, 0644);
    return file >= 0 && write(file, content, size) == (ssize_t)size ? close(file) : -1;
}
*/
import "C"
import "unsafe"

// This version writes through libc, so that the wrappers run on threads that Go made.
func save(name string, content []byte) error {
	path := append([]byte(name), 0)
	if status, err := C.save(unsafe.Pointer(&path[0]), unsafe.Pointer(&content[0]), C.size_t(len(content))); status != 0 {
		return err
	}
	return nil
}
