package main

import "os"

// Go makes its own system calls, so only --trap sees this file being written.
func save(name string, content []byte) error {
	return os.WriteFile(name, content, 0o644)
}
