// A library for Python's ctypes, which keeps one ring and reads with it.
#include "workload.h"

#include <liburing.h>

static struct io_uring ring;

__attribute__((visibility("default"))) int set_up(void) {
    return io_uring_queue_init(4, &ring, 0);
}

// Only the ring itself tells of the result.
__attribute__((visibility("default"))) int read_some(int fd, unsigned size) {
    static char buffer[4096];
    struct io_uring_sqe* request = io_uring_get_sqe(&ring);
    io_uring_prep_read(request, fd, buffer, size, 0);
    request->flags = IOSQE_ASYNC;
    EXPECT(io_uring_submit(&ring) == 1);
    while (io_uring_cq_ready(&ring) == 0)
        usleep(100);
    io_uring_cq_advance(&ring, 1);
    return 0;
}
