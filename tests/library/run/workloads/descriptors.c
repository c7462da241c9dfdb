// Calls on descriptors. Each form has a file of its own name; those that are read exist beforehand, with 1,000 bytes.
#include "workload.h"

#include <ftw.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static char buffer[1000];
static const struct iovec pieces[] = {{buffer, 100}, {buffer + 100, 100}, {buffer + 200, 100}};

static int existing(const char* path) {
    const int fd = open(path, (int)opaque(O_RDONLY));
    EXPECT(fd >= 0);
    return fd;
}

static void writes(void) {
    EXPECT(write(create("write"), buffer, 300) == 300);
    EXPECT(pwrite(create("pwrite"), buffer, 300, 500) == 300);
    EXPECT(writev(create("writev"), pieces, 3) == 300);
    EXPECT(pwritev(create("pwritev"), pieces, 3, 500) == 300);
    EXPECT(pwritev2(create("pwritev2"), pieces, 3, 500, 0) == 300);
    EXPECT(pwritev2(create("pwritev2-here"), pieces, 3, -1, 0) == 300);
    EXPECT(syscall(SYS_write, create("SYS_write"), buffer, 300) == 300);
    EXPECT(syscall(SYS_pwrite64, create("SYS_pwrite64"), buffer, 300, 500) == 300);
    EXPECT(dprintf(create("dprintf"), "%300d", 1) == 300);
}

static void reads(void) {
    EXPECT(read(existing("read"), buffer, opaque(300)) == 300);
    EXPECT(pread(existing("pread"), buffer, opaque(300), 500) == 300);
    EXPECT(readv(existing("readv"), pieces, 3) == 300);
    EXPECT(preadv(existing("preadv"), pieces, 3, 500) == 300);
    EXPECT(preadv2(existing("preadv2"), pieces, 3, 500, 0) == 300);
    EXPECT(preadv2(existing("preadv2-here"), pieces, 3, -1, 0) == 300);
    EXPECT(syscall(SYS_read, existing("SYS_read"), buffer, 300) == 300);
    EXPECT(syscall(SYS_pread64, existing("SYS_pread64"), buffer, 300, 500) == 300);
}

static void overflow(void) {
    EXPECT(read(existing("/dev/zero"), buffer, opaque(sizeof buffer + 1)) > 0);
}

static void use_and_link(int fd, const char* made_up, const char* name) {
    put(fd, 10);
    EXPECT(symlink(made_up, name) == 0);
}

static void opens(void) {
    const int here = existing(".");
    put(open("open", O_WRONLY | O_CREAT, 0640), 10);
    put(openat(here, "openat", O_WRONLY | O_CREAT, 0640), 10);
    put(creat("creat", 0640), 10);
    put((int)syscall(SYS_openat, AT_FDCWD, "SYS_openat", O_WRONLY | O_CREAT, 0640), 10);
    put(open("open_2", (int)opaque(O_WRONLY)), 10);
    put(openat(here, "openat_2", (int)opaque(O_WRONLY)), 10);
    char plain[] = "XXXXXX";
    use_and_link(mkstemp(plain), plain, "mkstemp");
    char suffixed[] = "XXXXXX.tmp";
    use_and_link(mkostemps(suffixed, 4, O_CLOEXEC), suffixed, "mkostemps");
    put(memfd_create("scratch", 0), 10);
}

static void metadata(void) {
    struct stat status;
    struct statx extended;
    const int fd = create("file");
    EXPECT(stat("file", &status) == 0 && lstat("file", &status) == 0 && fstat(fd, &status) == 0);
    EXPECT(fstatat(AT_FDCWD, "file", &status, 0) == 0 && fstatat(fd, "", &status, AT_EMPTY_PATH) == 0);
    EXPECT(statx(AT_FDCWD, "file", 0, STATX_BASIC_STATS, &extended) == 0);
    EXPECT(lseek(fd, 5, SEEK_SET) == 5 && lseek(fd, 5, SEEK_CUR) == 10);
    EXPECT(fsync(fd) == 0 && fdatasync(fd) == 0 && fdatasync(fd) == 0);
    EXPECT(ftruncate(fd, 100) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_NORMAL) == 0);
    EXPECT(access("file", R_OK) == 0 && mkdir("folder", 0700) == 0 && rmdir("folder") == 0);
    EXPECT(close(fd) == 0 && rename("file", "renamed") == 0 && unlink("renamed") == 0);
}

static void copies(void) {
    off_t from = 500;
    EXPECT(sendfile(create("sendfile-to"), existing("sendfile"), &from, 300) == 300);
    off64_t to = 500;
    EXPECT(copy_file_range(existing("copy_file_range"), NULL, create("copy_file_range-to"), &to, 300, 0) == 300);
    int first[2];
    int second[2];
    EXPECT(pipe(first) == 0 && pipe2(second, O_CLOEXEC) == 0);
    EXPECT(splice(existing("splice"), NULL, first[1], NULL, 300, 0) == 300);
    EXPECT(tee(first[0], second[1], 300, 0) == 300);
    EXPECT(splice(first[0], NULL, create("splice-to"), NULL, 300, 0) == 300);
    EXPECT(vmsplice(second[0], pieces, 3, 0) == 300);
    EXPECT(vmsplice(second[1], pieces, 3, 0) == 300);
}

static void sockets(void) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    const struct msghdr message = {.msg_iov = (struct iovec*)pieces, .msg_iovlen = 3};
    struct mmsghdr messages[] = {{message, 0}, {message, 0}};
    EXPECT(write(ends[0], buffer, 1) == 1 && send(ends[0], buffer, 2, 0) == 2);
    EXPECT(sendto(ends[0], buffer, 4, 0, NULL, 0) == 4 && sendmsg(ends[0], &message, 0) == 300);
    EXPECT(sendmmsg(ends[0], messages, 2, 0) == 2);

    struct pollfd readable[] = {{ends[1], POLLIN, 0}};
    EXPECT(poll(readable, opaque(1), -1) == 1 && ppoll(readable, opaque(1), NULL, NULL) == 1);
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[1], &set);
    EXPECT(select(ends[1] + 1, &set, NULL, NULL, NULL) == 1);
    const int watcher = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    EXPECT(epoll_ctl(watcher, EPOLL_CTL_ADD, ends[1], &event) == 0 && epoll_wait(watcher, &event, 1, -1) == 1);

    EXPECT(read(ends[1], buffer, 100) == 1 && recv(ends[1], buffer, opaque(100), 0) == 2);
    EXPECT(recvfrom(ends[1], buffer, opaque(100), 0, NULL, NULL) == 4);
    EXPECT(recvmsg(ends[1], &messages[0].msg_hdr, 0) == 300 && recvmmsg(ends[1], messages, 2, 0, NULL) == 2);

    const int counter = eventfd(0, 0);
    eventfd_t value = 0;
    EXPECT(eventfd_write(counter, 7) == 0 && eventfd_read(counter, &value) == 0 && value == 7);
}

static void duplicates(void) {
    const int fd = create("file");
    const int others[] = {dup(fd), dup2(fd, 40), dup3(fd, 41, O_CLOEXEC), fcntl(fd, F_DUPFD, 50)};
    EXPECT(lseek(fd, 100, SEEK_SET) == 100 && close(fd) == 0);
    for (size_t index = 0; index < COUNT(others); ++index)
        put(others[index], 100);
}

static void appends(void) {
    const int fd = open("file", O_WRONLY | O_APPEND);
    put(fd, 100);
    put(open("file", O_WRONLY | O_APPEND), 100);
    EXPECT(pwrite(fd, buffer, 100, 0) == 100);
}

static void renames(void) {
    const int fd = create("before");
    put(fd, 100);
    EXPECT(rename("before", "after") == 0);
    put(fd, 100);
    put(open("after", O_WRONLY | O_APPEND), 50);
}

static void forks(void) {
    const int fd = create("file");
    put(fd, 100);
    const pid_t child = fork();
    if (child == 0) {
        put(fd, 10);
        return;
    }
    await_success(child);
}

static void resumes_after_child(void) {
    const pid_t parent = getpid();
    forks();
    if (getpid() == parent)
        put(3, 1);
}

static void inherited(void) {
    EXPECT(read(STDIN_FILENO, buffer, 100) == 100);
    for (int round = 0; round < 5; ++round) {
        put(STDOUT_FILENO, 10);
        put(STDERR_FILENO, 10);
    }
}

static int visit(const char* path, const struct stat* status, int kind, struct FTW* place) {
    (void)status;
    if (kind == FTW_F)
        put(open(path + place->base, O_WRONLY), 10);
    return 0;
}

static void names(void) {
    EXPECT(mkdir("a", 0700) == 0 && mkdir("a/b", 0700) == 0 && mkdir("c", 0700) == 0);
    const int top = existing(".");
    const int inner = existing("a/b");
    write_new_file("./file", 1);
    EXPECT(chdir("a") == 0);
    write_new_file("file", 2);
    put(openat(inner, "file", O_WRONLY | O_CREAT, 0600), 3);
    EXPECT(fchdir(top) == 0);
    write_new_file("c//file", 4);
    EXPECT(nftw("a", visit, 4, FTW_CHDIR) == 0);
    write_new_file("last", 5);
}

static void maps(void) {
    const char* content = mmap(NULL, 1000, PROT_READ, MAP_PRIVATE, existing("file"), 0);
    EXPECT(content != MAP_FAILED && content[999] != 0);
    EXPECT(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(writes),    SCENARIO(reads),      SCENARIO(overflow),
                                   SCENARIO(opens),     SCENARIO(metadata),   SCENARIO(copies),
                                   SCENARIO(sockets),   SCENARIO(duplicates), SCENARIO(appends),
                                   SCENARIO(renames),   SCENARIO(forks),      SCENARIO(resumes_after_child),
                                   SCENARIO(inherited), SCENARIO(names),      SCENARIO(maps)};
    return perform(argv, all, COUNT(all));
}
