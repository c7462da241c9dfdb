/* Runs a command with one folder made slow, as if it were on a file server. The folder keeps its path and its files,
   and is the command's working folder. Only the command and its children see the slow mount. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define FUSE_USE_VERSION 312

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <fuse_lowlevel.h>
#include <getopt.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { own_failure = 125, cannot_run = 127, largest_request = 1 << 20, most_threads = 64 };

static const char usage[] = "usage: slow_fs [OPTION]... FOLDER -- COMMAND...\n"
                            "  --latency-us N        what each operation takes (default: 1000)\n"
                            "  --bytes-per-second N  the rate of each read and write (default: no limit)\n"
                            "  --cached              use the page cache and read-ahead; otherwise every read is slow\n";

static double latency_us = 1000;
static double bytes_per_second;
static int is_cached;
/* It is opened before the mount covers the folder, so it leads to the real files. */
static int real_folder;

static void check(int succeeded, const char* step) {
    if (!succeeded) {
        fprintf(stderr, "slow_fs: %s: %s\n", step, strerror(errno));
        _exit(own_failure);
    }
}

/* Delays the answer to an operation, and turns a system call's result into the form that FUSE takes. */
static int slow_transfer(ssize_t result, ssize_t bytes) {
    const int answer = result < 0 ? -errno : (int)result;
    const double transfer_ns = bytes > 0 && bytes_per_second > 0 ? 1e9 * bytes / bytes_per_second : 0;
    const long long ns = (long long)(1000 * latency_us + transfer_ns);
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
    return answer;
}

static int slow(int result) {
    return slow_transfer(result, 0);
}

static const char* relative(const char* path) {
    return path[1] ? path + 1 : ".";
}

static void* on_init(struct fuse_conn_info* connection, struct fuse_config* config) {
    connection->max_write = largest_request;
    /* With automatic invalidation, each cached read would ask for the attributes first. */
    connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_READDIRPLUS | FUSE_CAP_READDIRPLUS_AUTO);
    config->attr_timeout = config->entry_timeout = config->negative_timeout = 0;
    config->use_ino = 1;
    config->direct_io = !is_cached;
    config->kernel_cache = is_cached;
    return NULL;
}

static int on_getattr(const char* path, struct stat* status, struct fuse_file_info* file) {
    return slow(file ? fstat(file->fh, status) : fstatat(real_folder, relative(path), status, AT_SYMLINK_NOFOLLOW));
}

static int on_create(const char* path, mode_t mode, struct fuse_file_info* file) {
    /* FUSE's buffers are not aligned as O_DIRECT demands. */
    const int fd = slow(openat(real_folder, relative(path), file->flags & ~O_DIRECT, mode));
    file->fh = fd;
    return fd < 0 ? fd : 0;
}

static int on_open(const char* path, struct fuse_file_info* file) {
    return on_create(path, 0, file);
}

static int on_read(const char* path, char* data, size_t size, off_t offset, struct fuse_file_info* file) {
    const ssize_t done = pread(file->fh, data, size, offset);
    return slow_transfer(done, done);
}

static int on_write(const char* path, const char* data, size_t size, off_t offset, struct fuse_file_info* file) {
    const ssize_t done = pwrite(file->fh, data, size, offset);
    return slow_transfer(done, done);
}

/* The kernel waits for this in every close. */
static int on_flush(const char* path, struct fuse_file_info* file) {
    return slow(0);
}

/* Nobody waits for this, and a delay would only make a closed file look open to a later unlink. */
static int on_release(const char* path, struct fuse_file_info* file) {
    return close(file->fh);
}

static int on_fsync(const char* path, int data_only, struct fuse_file_info* file) {
    return slow(data_only ? fdatasync(file->fh) : fsync(file->fh));
}

static int on_readdir(const char* path, void* listing, fuse_fill_dir_t add, off_t offset, struct fuse_file_info* file,
                      enum fuse_readdir_flags flags) {
    _Alignas(struct dirent64) char entries[32768];
    const ssize_t size = lseek(file->fh, offset, SEEK_SET) < 0 ? -1 : getdents64(file->fh, entries, sizeof entries);
    for (ssize_t at = 0; at < size;) {
        const struct dirent64* entry = (const struct dirent64*)(entries + at);
        const struct stat status = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
        if (add(listing, entry->d_name, &status, entry->d_off, 0))
            break;
        at += entry->d_reclen;
    }
    return slow(size < 0 ? -1 : 0);
}

static int on_readlink(const char* path, char* target, size_t size) {
    memset(target, 0, size);
    return slow(readlinkat(real_folder, relative(path), target, size - 1) < 0 ? -1 : 0);
}

static int on_mkdir(const char* path, mode_t mode) {
    return slow(mkdirat(real_folder, relative(path), mode));
}

static int on_unlink(const char* path) {
    return slow(unlinkat(real_folder, relative(path), 0));
}

static int on_rmdir(const char* path) {
    return slow(unlinkat(real_folder, relative(path), AT_REMOVEDIR));
}

static int on_symlink(const char* target, const char* path) {
    return slow(symlinkat(target, real_folder, relative(path)));
}

static int on_link(const char* from, const char* to) {
    return slow(linkat(real_folder, relative(from), real_folder, relative(to), 0));
}

static int on_rename(const char* from, const char* to, unsigned flags) {
    return slow(renameat2(real_folder, relative(from), real_folder, relative(to), flags));
}

static int on_chmod(const char* path, mode_t mode, struct fuse_file_info* file) {
    return slow(fchmodat(real_folder, relative(path), mode, 0));
}

static int on_chown(const char* path, uid_t user, gid_t group, struct fuse_file_info* file) {
    return slow(fchownat(real_folder, relative(path), user, group, AT_SYMLINK_NOFOLLOW));
}

static int on_utimens(const char* path, const struct timespec times[2], struct fuse_file_info* file) {
    return slow(utimensat(real_folder, relative(path), times, AT_SYMLINK_NOFOLLOW));
}

static int on_truncate(const char* path, off_t size, struct fuse_file_info* file) {
    const int fd = file ? dup(file->fh) : openat(real_folder, relative(path), O_WRONLY);
    const int answer = slow(fd < 0 ? -1 : ftruncate(fd, size));
    if (fd >= 0)
        close(fd);
    return answer;
}

static int on_fallocate(const char* path, int mode, off_t offset, off_t size, struct fuse_file_info* file) {
    return slow(fallocate(file->fh, mode, offset, size));
}

static int on_access(const char* path, int mode) {
    return slow(faccessat(real_folder, relative(path), mode, 0));
}

static int on_statfs(const char* path, struct statvfs* status) {
    return slow(fstatvfs(real_folder, status));
}

/* Locks are absent, so the kernel keeps them itself, with no delay. */
static const struct fuse_operations operations = {
    .init = on_init,
    .getattr = on_getattr,
    .create = on_create,
    .open = on_open,
    .read = on_read,
    .write = on_write,
    .flush = on_flush,
    .release = on_release,
    .fsync = on_fsync,
    .opendir = on_open,
    .readdir = on_readdir,
    .releasedir = on_release,
    .fsyncdir = on_fsync,
    .readlink = on_readlink,
    .mkdir = on_mkdir,
    .unlink = on_unlink,
    .rmdir = on_rmdir,
    .symlink = on_symlink,
    .link = on_link,
    .rename = on_rename,
    .chmod = on_chmod,
    .chown = on_chown,
    .utimens = on_utimens,
    .truncate = on_truncate,
    .fallocate = on_fallocate,
    .access = on_access,
    .statfs = on_statfs,
};

static void write_setting(const char* path, const char* text) {
    const int fd = open(path, O_WRONLY);
    check(fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0, path);
}

static void map_to_itself(const char* path, unsigned id) {
    char map[32];
    snprintf(map, sizeof map, "%u %u 1", id, id);
    write_setting(path, map);
}

static void enter_own_mount_namespace(void) {
    const uid_t user = geteuid();
    const gid_t group = getegid();
    if (unshare(CLONE_NEWNS) != 0) {
        check(unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0, "cannot make a mount namespace");
        write_setting("/proc/self/setgroups", "deny");
        map_to_itself("/proc/self/uid_map", user);
        map_to_itself("/proc/self/gid_map", group);
    }
    check(mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "cannot make the mounts private");
}

static void* serve(void* fuse) {
    struct fuse_loop_config* config = fuse_loop_cfg_create();
    fuse_loop_cfg_set_max_threads(config, most_threads);
    check(fuse_loop_mt(fuse, config) == 0, "cannot serve the folder");
    fuse_loop_cfg_destroy(config);
    return NULL;
}

static void exit_with_usage(void) {
    fputs(usage, stderr);
    exit(own_failure);
}

static double amount(const char* text) {
    char* end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= 0))
        exit_with_usage();
    return value;
}

static void read_options(int argc, char** argv) {
    static const struct option options[] = {{"latency-us", required_argument, NULL, 'l'},
                                            {"bytes-per-second", required_argument, NULL, 'b'},
                                            {"cached", no_argument, NULL, 'c'},
                                            {NULL, 0, NULL, 0}};
    for (int option; (option = getopt_long(argc, argv, "+", options, NULL)) != -1;) {
        if (option == 'l')
            latency_us = amount(optarg);
        else if (option == 'b')
            bytes_per_second = amount(optarg);
        else if (option == 'c')
            is_cached = 1;
        else
            exit_with_usage();
    }
    if (argc - optind < 3 || strcmp(argv[optind + 1], "--") != 0)
        exit_with_usage();
}

static pid_t start(char** command, const char* folder, struct fuse* fuse) {
    const pid_t child = fork();
    check(child >= 0, "cannot fork");
    if (child > 0)
        return child;
    /* A test that times out kills only the server, and the command must not outlive it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(fuse_session_fd(fuse_get_session(fuse)));
    check(chdir(folder) == 0 && setenv("PWD", folder, 1) == 0, folder);
    execvp(command[0], command);
    fprintf(stderr, "slow_fs: cannot run '%s': %s\n", command[0], strerror(errno));
    _exit(cannot_run);
}

int main(int argc, char** argv) {
    read_options(argc, argv);
    const char* folder = realpath(argv[optind], NULL);
    check(folder != NULL, argv[optind]);
    enter_own_mount_namespace();
    real_folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    check(real_folder >= 0, folder);

    struct fuse_args arguments = FUSE_ARGS_INIT(1, argv);
    struct fuse* fuse = fuse_new(&arguments, &operations, sizeof operations, NULL);
    check(fuse && fuse_mount(fuse, folder) == 0, "cannot mount the folder");
    const pid_t child = start(argv + optind + 2, folder, fuse);

    /* These come after the fork, so that the command does not inherit them. The kernel has applied the command's
       umask already, and the usual timer slack would add 50 microseconds to each delay. */
    umask(0);
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_t server;
    errno = pthread_create(&server, NULL, serve, fuse);
    check(errno == 0, "cannot start the server");

    int status;
    check(waitpid(child, &status, 0) == child, "cannot wait for the command");
    /* Leaving ends the server's threads, and the mount goes with its namespace. */
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
