// Uses mappings of the files "input" and "other", which have 32 MiB each.
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

static const size_t mebibyte = 1 << 20, whole = 32 << 20, page = 4096;

static char* map(const char* path, size_t size, char* place) {
    const int fd = open(path, O_RDWR);
    char* memory = mmap(place, size, PROT_READ | PROT_WRITE, MAP_SHARED | (place ? MAP_FIXED : 0), fd, 0);
    EXPECT(memory != MAP_FAILED && close(fd) == 0);
    return memory;
}

static char* touch(char* memory, size_t size) {
    for (size_t offset = 0; offset < size; offset += page)
        (void)*(volatile char*)(memory + offset);
    return memory;
}

static void unmapped(void) {
    EXPECT(munmap(touch(map("input", whole, NULL), whole), whole) == 0);
    EXPECT(munmap(map("other", whole, NULL), whole) == 0);
}

static void left_at_exit(void) {
    touch(map("input", whole, NULL), whole);
}

static void left_at_exec(void) {
    left_at_exit();
    execl("/missing", "missing", NULL);
    execl("/bin/true", "true", NULL);
}

static void cut_up(char* memory) {
    EXPECT(munmap(memory + 1, page) != 0 && munmap(memory + mebibyte, mebibyte) == 0 && munmap(memory, page) == 0);
    EXPECT(mmap(memory + 3 * mebibyte, mebibyte, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
           MAP_FAILED);
    touch(memory + 3 * mebibyte, mebibyte);
    map("other", mebibyte, memory + 8 * mebibyte);
}

static void in_pieces(void) {
    cut_up(touch(map("input", whole, NULL), whole));
}

// Where the file system has huge pages, a file that is read from the disk with this advice gets them.
static void in_pieces_of_huge_pages(void) {
    const int fd = open("input", O_RDONLY);
    EXPECT(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0 && close(fd) == 0);
    char* memory = map("input", whole, NULL);
    madvise(memory, whole, MADV_HUGEPAGE);
    cut_up(touch(memory, whole));
}

static void moved(void) {
    char* memory = touch(map("input", mebibyte, NULL), mebibyte);
    EXPECT(mremap(memory, mebibyte, 0, 0) == MAP_FAILED);
    touch(mremap(memory, mebibyte, whole, MREMAP_MAYMOVE), whole);
}

static void small(void) {
    for (size_t round = 0; round < whole / (4 * page); round += 8)
        EXPECT(munmap(touch(map("input", 32 * page, NULL), 32 * page), 32 * page - 1) == 0);
}

static void* make_small(void* unused) {
    for (size_t round = 0; round < whole / 4 / (64 * page); round++)
        EXPECT(munmap(touch(map("input", 64 * page, NULL), 64 * page), 64 * page) == 0);
    return unused;
}

static void threads(void) {
    pthread_t all[4];
    for (size_t index = 0; index < COUNT(all); index++)
        EXPECT(pthread_create(&all[index], NULL, make_small, NULL) == 0);
    for (size_t index = 0; index < COUNT(all); index++)
        pthread_join(all[index], NULL);
}

// Only the child touches it, and makes no other call.
static void inherited(void) {
    char* memory = map("input", whole, NULL);
    const pid_t child = fork();
    if (child == 0)
        _exit(touch(memory, whole) == NULL);
    await_success(child);
}

static void inherited_privately(void) {
    char* memory = mmap(NULL, whole, PROT_READ | PROT_WRITE, MAP_PRIVATE, open("input", O_RDONLY), 0);
    const pid_t child = fork();
    if (child == 0)
        _exit(touch(memory, whole) == NULL);
    await_success(child);
}

// The oldest go first, and new ones take their addresses.
static void queued(void) {
    enum { live = 64, all = 512 };
    char* mappings[all];
    for (size_t index = 0; index < all + live; index++) {
        if (index >= live)
            EXPECT(munmap(mappings[index - live], whole / all) == 0);
        if (index < all)
            mappings[index] = touch(map("input", whole / all, NULL), whole / all);
    }
}

// Ordinary memory moves to where the untouched file was, as in `realloc`.
static void succeeded(void) {
    char* small = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char* memory = map("input", whole, NULL);
    EXPECT(munmap(memory, whole) == 0 && mremap(small, page, whole, MREMAP_MAYMOVE | MREMAP_FIXED, memory) == memory);
    touch(memory, whole);
}

static void dropped(void) {
    char* memory = touch(map("input", whole, NULL), whole);
    EXPECT(madvise(memory, whole / 2, MADV_DONTNEED) == 0 && madvise(memory, whole, MADV_RANDOM) == 0);
    touch(memory, whole);
    // To lock only a part of a huge page would unmap the rest.
    EXPECT(mlock(memory, 2 * mebibyte) == 0 && madvise(memory, page, MADV_DONTNEED) != 0);
}

static void killed(void) {
    left_at_exit();
    EXPECT(munmap(touch(map("other", whole, NULL), whole), whole) == 0);
    raise(SIGKILL);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(unmapped),
                                   SCENARIO(left_at_exit),
                                   SCENARIO(left_at_exec),
                                   SCENARIO(in_pieces),
                                   SCENARIO(in_pieces_of_huge_pages),
                                   SCENARIO(moved),
                                   SCENARIO(small),
                                   SCENARIO(threads),
                                   SCENARIO(inherited),
                                   SCENARIO(dropped),
                                   SCENARIO(killed),
                                   SCENARIO(inherited_privately),
                                   SCENARIO(queued),
                                   SCENARIO(succeeded)};
    return perform(argv, all, COUNT(all));
}
