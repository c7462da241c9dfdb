// POSIX aio and libaio.
#include "workload.h"

#include <aio.h>
#include <libaio.h>

enum { block_size = 4096 };
static char buffer[2 * block_size];

static struct aiocb request(int fd, int operation, off_t offset) {
    return (struct aiocb){.aio_fildes = fd,
                          .aio_lio_opcode = operation,
                          .aio_buf = buffer,
                          .aio_nbytes = block_size,
                          .aio_offset = offset,
                          .aio_sigevent.sigev_notify = SIGEV_NONE};
}

static ssize_t result_of(struct aiocb* block) {
    const struct aiocb* list[] = {block};
    while (aio_error(block) == EINPROGRESS)
        aio_suspend(list, 1, NULL);
    return aio_return(block);
}

static void posix_aio(void) {
    const int fd = create("file");
    struct aiocb block = request(fd, LIO_WRITE, 1000);
    EXPECT(aio_write(&block) == 0 && result_of(&block) == block_size);
    EXPECT(aio_fsync(O_SYNC, &block) == 0 && result_of(&block) == 0);
    block = request(fd, LIO_READ, block_size);
    EXPECT(aio_read(&block) == 0 && result_of(&block) == 1000);
    block = request(open("file", O_RDONLY), LIO_WRITE, 0);
    EXPECT(aio_write(&block) == 0 && result_of(&block) == -1);
}

static void posix_aio_lists(void) {
    const int first = create("first");
    const int second = create("second");
    struct aiocb blocks[] = {request(first, LIO_WRITE, 0), request(first, LIO_WRITE, block_size),
                             request(second, LIO_WRITE, 0), request(second, LIO_NOP, 0)};
    struct aiocb* const list[5] = {&blocks[0], NULL, &blocks[1], &blocks[2], &blocks[3]};
    EXPECT(lio_listio(LIO_WAIT, list, 5, NULL) == 0);
    for (int index = 0; index < 3; ++index) {
        EXPECT(aio_return(&blocks[index]) == block_size);
        blocks[index].aio_lio_opcode = LIO_READ;
    }
    EXPECT(lio_listio(LIO_NOWAIT, list, 5, NULL) == 0);
    for (int index = 0; index < 3; ++index)
        EXPECT(result_of(&blocks[index]) == block_size);
}

static void posix_aio_appends(void) {
    struct aiocb block = request(open("file", O_WRONLY | O_APPEND), LIO_WRITE, 0);
    EXPECT(aio_write(&block) == 0 && result_of(&block) == block_size);
}

static void libaio(void) {
    io_context_t context = NULL;
    EXPECT(io_setup(8, &context) == 0);
    const int first = create("first");
    const int second = create("second");
    const struct iovec pieces[] = {{buffer, 100}, {buffer + 100, 200}};
    struct iocb blocks[2];
    struct iocb* list[] = {&blocks[0], &blocks[1]};
    struct io_event events[2];
    io_prep_pwrite(&blocks[0], first, buffer, block_size, 1000);
    io_prep_pwritev(&blocks[1], second, pieces, 2, 0);
    EXPECT(io_submit(context, 2, list) == 2 && io_getevents(context, 2, 2, events, NULL) == 2);

    io_prep_pread(&blocks[0], first, buffer, block_size, block_size);
    io_prep_pread(&blocks[1], -1, buffer, block_size, 0);
    EXPECT(io_submit(context, 2, list) == 1 && close(first) == 0);
    EXPECT(io_getevents(context, 1, 1, events, NULL) == 1 && events[0].res == 1000);
    EXPECT(io_destroy(context) == 0);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(posix_aio), SCENARIO(posix_aio_lists), SCENARIO(posix_aio_appends),
                                   SCENARIO(libaio)};
    return perform(argv, all, COUNT(all));
}
