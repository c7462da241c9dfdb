// Makes its first calls before any constructor, from inside its own allocator, and its last after every destructor.
#include "workload.h"

#include <sys/mman.h>

enum { header = 16 };
static volatile int locked;

void* malloc(size_t size) {
    EXPECT(!locked); // a real allocator would hang here
    locked = 1;
    const int zeroes = open("/dev/zero", O_RDONLY);
    size_t* block = mmap(NULL, header + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(block != MAP_FAILED && close(zeroes) == 0);
    *block = size;
    locked = 0;
    return (char*)block + header;
}

void free(void* block) {
    (void)block;
    EXPECT(!locked);
}

void* calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void* realloc(void* block, size_t size) {
    void* moved = malloc(size);
    const size_t old_size = block ? *(size_t*)((char*)block - header) : 0;
    return block ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

static void before_constructors(void) {
    free(malloc(1));
    write_new_file("preinit", 1);
}
__attribute__((section(".preinit_array"), used)) static void (*const preinit)(void) = before_constructors;

__attribute__((constructor)) static void construct(void) {
    write_new_file("constructor", 2);
}

__attribute__((destructor)) static void destruct(void) {
    write_new_file("destructor", 3);
    FILE* unclosed = fopen("final-flush", "w");
    EXPECT(unclosed && fputs("four", unclosed) >= 0);
}

int main(void) {
    return 0;
}
