// The few functions of liburing that the workloads need, made of libc's `syscall` and `mmap`, as in clients that do not
// use liburing.
#include <liburing.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef BYPASS
#include <dlfcn.h>
#define syscall ((long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall"))
#endif

static char* map(int fd, size_t size, off_t offset) {
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
}

int io_uring_queue_init(unsigned entries, struct io_uring* ring, unsigned flags) {
    struct io_uring_params p = {.flags = flags};
    const int fd = (int)syscall(SYS_io_uring_setup, entries, &p);
    if (fd < 0)
        return -errno;
    *ring = (struct io_uring){.ring_fd = fd, .flags = flags};
    ring->sq.ring_sz = p.sq_off.array + p.sq_entries * sizeof(unsigned);
    ring->cq.ring_sz =
        p.cq_off.cqes + p.cq_entries * sizeof(struct io_uring_cqe) * (flags & IORING_SETUP_CQE32 ? 2 : 1);
    char* sq = ring->sq.ring_ptr = map(fd, ring->sq.ring_sz, IORING_OFF_SQ_RING);
    char* cq = ring->cq.ring_ptr = map(fd, ring->cq.ring_sz, IORING_OFF_CQ_RING);
    ring->sq.sqes = (void*)map(fd, p.sq_entries * sizeof(struct io_uring_sqe) * (flags & IORING_SETUP_SQE128 ? 2 : 1),
                               IORING_OFF_SQES);
    ring->sq.khead = (unsigned*)(sq + p.sq_off.head);
    ring->sq.ktail = (unsigned*)(sq + p.sq_off.tail);
    ring->sq.array = (unsigned*)(sq + p.sq_off.array);
    ring->sq.ring_mask = (ring->sq.ring_entries = p.sq_entries) - 1;
    ring->cq.khead = (unsigned*)(cq + p.cq_off.head);
    ring->cq.ktail = (unsigned*)(cq + p.cq_off.tail);
    ring->cq.cqes = (void*)(cq + p.cq_off.cqes);
    ring->cq.ring_mask = (ring->cq.ring_entries = p.cq_entries) - 1;
    return 0;
}

int io_uring_submit_and_wait(struct io_uring* ring, unsigned count) {
    const unsigned first = ring->sq.sqe_head, end = ring->sq.sqe_head = ring->sq.sqe_tail;
    for (unsigned place = first; place != end; place++)
        ring->sq.array[place & ring->sq.ring_mask] = place & ring->sq.ring_mask;
    __atomic_store_n(ring->sq.ktail, end, __ATOMIC_RELEASE);
    return (int)syscall(SYS_io_uring_enter, ring->ring_fd, end - first, count,
                        IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, NULL, 0);
}

int io_uring_submit(struct io_uring* ring) {
    return io_uring_submit_and_wait(ring, 0);
}

int __io_uring_get_cqe(struct io_uring* ring, struct io_uring_cqe** result, unsigned submit, unsigned count,
                       sigset_t* mask) {
    syscall(SYS_io_uring_enter, ring->ring_fd, submit, count, IORING_ENTER_GETEVENTS, mask, 0);
    return __io_uring_peek_cqe(ring, result, NULL);
}

int io_uring_register_files(struct io_uring* ring, const int* files, unsigned count) {
    return (int)syscall(SYS_io_uring_register, ring->ring_fd, IORING_REGISTER_FILES, files, count);
}

int io_uring_register_files_update(struct io_uring* ring, unsigned first, const int* files, unsigned count) {
    const struct io_uring_files_update update = {.offset = first, .fds = (uintptr_t)files};
    return (int)syscall(SYS_io_uring_register, ring->ring_fd, IORING_REGISTER_FILES_UPDATE, &update, count);
}

int io_uring_register_ring_fd(struct io_uring* ring) {
    (void)ring;
    return 1;
}

void io_uring_queue_exit(struct io_uring* ring) {
    close(ring->ring_fd);
    munmap(ring->sq.sqes, ring->sq.ring_entries * sizeof(struct io_uring_sqe));
    munmap(ring->sq.ring_ptr, ring->sq.ring_sz);
    munmap(ring->cq.ring_ptr, ring->cq.ring_sz);
}
