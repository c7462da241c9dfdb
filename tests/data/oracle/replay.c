/* Replays an .ops script in the current directory. README.md describes the format.
 *
 * Exit status: 0 if every call returned what the script expects, 1 if one did not, 2 for a bad script.
 * Each line makes one I/O call on the script's files (mmap also unmaps).
 */
#undef _FORTIFY_SOURCE /* the calls must keep their plain names */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { HANDLES = 256, MAX_WORDS = 8, MAX_IOV = 16, PAGE = 4096 };

static int fds[HANDLES];
static FILE* streams[HANDLES];
static const char* script;
static int line_no;
static char* word[MAX_WORDS];
static int words;

static _Noreturn void bad(const char* why) {
    fprintf(stderr, "%s:%d: %s\n", script, line_no, why);
    exit(2);
}

static char* arg(int i) {
    if (i >= words)
        bad("missing argument");
    return word[i];
}

static long long parse(const char* text, int base) {
    char* end;
    errno = 0;
    long long value = strtoll(text, &end, base);
    if (errno || end == text || *end)
        bad("not a number");
    return value;
}

static long long num(int i) {
    return parse(arg(i), 10);
}
static mode_t mode(int i) {
    return i < words ? (mode_t)parse(word[i], 8) : 0;
}
static int is(const char* op) {
    return strcmp(word[0], op) == 0;
}

static size_t count(int i) {
    if (num(i) < 0)
        bad("negative size");
    return (size_t)num(i);
}

static int handle(int i) {
    if (num(i) < 0 || num(i) >= HANDLES)
        bad("handle out of range");
    return (int)num(i);
}

static int fd(int i) {
    return fds[handle(i)];
}

static FILE* stream(int i) {
    if (!streams[handle(i)])
        bad("stream is not open");
    return streams[handle(i)];
}

/* Stores a new descriptor under the handle in word i. Descriptor numbers vary, so the result is 0 or -1. */
static int keep(int i, int result) {
    if (result < 0)
        return -1;
    fds[handle(i)] = result;
    return 0;
}

static int keep_stream(int i, FILE* result) {
    if (!result)
        return -1;
    streams[handle(i)] = result;
    return 0;
}

static int flags(int i) {
    static const struct {
        const char* name;
        int bits;
    } known[] = {{"r", O_RDONLY},    {"w", O_WRONLY},  {"rw", O_RDWR},       {"creat", O_CREAT},
                 {"trunc", O_TRUNC}, {"excl", O_EXCL}, {"append", O_APPEND}, {"none", 0}};
    int bits = 0;
    char* rest = arg(i);
    for (char* name; (name = strsep(&rest, ","));) {
        size_t k = 0;
        while (strcmp(name, known[k].name) != 0)
            if (++k == sizeof known / sizeof *known)
                bad("unknown flag");
        bits |= known[k].bits;
    }
    return bits;
}

static int whence(int i) {
    if (strcmp(arg(i), "set") == 0)
        return SEEK_SET;
    if (strcmp(arg(i), "cur") == 0)
        return SEEK_CUR;
    if (strcmp(arg(i), "end") == 0)
        return SEEK_END;
    bad("unknown whence");
}

/* Page-aligned memory of at least `size` bytes. What is written comes from a block full of 'x'. */
static char* memory(size_t size, int writing) {
    static char* block[2];
    static size_t room[2];
    if (size >= room[writing]) {
        free(block[writing]);
        room[writing] = (size / PAGE + 2) * PAGE;
        block[writing] = aligned_alloc(PAGE, room[writing]);
        if (!block[writing])
            bad("out of memory");
        if (writing)
            memset(block[writing], 'x', room[writing]);
    }
    return block[writing];
}

/* Parses SIZE[@SHIFT],... Each element starts SHIFT bytes after a page boundary. */
static int buffers(int i, int writing, struct iovec* iov) {
    size_t start[MAX_IOV], total = 0;
    int n = 0;
    char* rest = arg(i);
    for (char* item; (item = strsep(&rest, ",")); n++) {
        long long size = parse(strsep(&item, "@"), 10), shift = item ? parse(item, 10) : 0;
        if (n == MAX_IOV || size < 0 || size > 1LL << 31 || shift < 0 || shift >= PAGE)
            bad("bad buffer");
        start[n] = total + (size_t)shift;
        iov[n].iov_len = (size_t)size;
        total = ((start[n] + (size_t)size) / PAGE + 1) * PAGE;
    }
    char* base = memory(total, writing);
    for (int k = 0; k < n; k++)
        iov[k].iov_base = base + start[k];
    return n;
}

static long long transfer(int writing) {
    struct iovec v[MAX_IOV];
    int n = buffers(2, writing, v), f = fd(1);
    if (is("readv"))
        return readv(f, v, n);
    if (is("writev"))
        return writev(f, v, n);
    if (is("preadv"))
        return preadv(f, v, n, num(3));
    if (is("pwritev"))
        return pwritev(f, v, n, num(3));
    if (is("preadv2"))
        return preadv2(f, v, n, num(3), 0);
    if (is("pwritev2"))
        return pwritev2(f, v, n, num(3), words > 4 && flags(4) == O_APPEND ? RWF_APPEND : 0);
    if (n != 1)
        bad("this call takes one buffer");
    if (is("read"))
        return read(f, v->iov_base, v->iov_len);
    if (is("write"))
        return write(f, v->iov_base, v->iov_len);
    if (is("pread"))
        return pread(f, v->iov_base, v->iov_len, num(3));
    return pwrite(f, v->iov_base, v->iov_len, num(3));
}

static long long put_text(void) {
    size_t n = count(2);
    char* text = memory(n, 1);
    text[n] = '\0';
    int result = is("fputs") ? fputs(text, stream(1)) : fprintf(stream(1), "%s", text);
    text[n] = 'x';
    return result < 0 ? -1 : (long long)n;
}

static long long stream_op(void) {
    if (is("fopen"))
        return keep_stream(1, fopen(arg(2), arg(3)));
    if (is("fdopen"))
        return keep_stream(1, fdopen(fd(2), arg(3)));
    if (is("fileno"))
        return keep(2, fileno(stream(1)));
    if (is("fflush"))
        return fflush(stream(1));
    if (is("fseek"))
        return fseek(stream(1), num(2), whence(3));
    if (is("rewind"))
        return rewind(stream(1)), 0;
    if (is("fgetc"))
        return fgetc(stream(1)) != EOF;
    if (is("getc"))
        return getc(stream(1)) != EOF;
    if (is("fputc"))
        return fputc('x', stream(1)) != EOF;
    if (is("putc"))
        return putc('x', stream(1)) != EOF;
    if (is("fputs") || is("fprintf"))
        return put_text();
    if (is("fread") || is("fread_unlocked")) {
        char* to = memory(count(2) * count(3), 0);
        return (long long)(is("fread") ? fread : fread_unlocked)(to, count(2), count(3), stream(1));
    }
    if (is("fwrite") || is("fwrite_unlocked")) {
        char* from = memory(count(2) * count(3), 1);
        return (long long)(is("fwrite") ? fwrite : fwrite_unlocked)(from, count(2), count(3), stream(1));
    }
    if (is("fgets")) {
        char* text = fgets(memory(count(2), 0), (int)count(2), stream(1));
        return text ? (long long)strlen(text) : 0;
    }
    if (is("fclose")) {
        int result = fclose(stream(1));
        streams[handle(1)] = NULL;
        return result;
    }
    bad("unknown operation");
}

static long long run(void) {
    struct stat st;
    struct statx stx;
    if (is("read") || is("pread") || is("readv") || is("preadv") || is("preadv2"))
        return transfer(0);
    if (is("write") || is("pwrite") || is("writev") || is("pwritev") || is("pwritev2"))
        return transfer(1);
    if (is("open"))
        return keep(1, open(arg(2), flags(3), mode(4)));
    if (is("openat"))
        return keep(1, openat(AT_FDCWD, arg(2), flags(3), mode(4)));
    if (is("creat"))
        return keep(1, creat(arg(2), mode(3)));
    if (is("dup"))
        return keep(2, dup(fd(1)));
    if (is("dupfd"))
        return keep(2, fcntl(fd(1), F_DUPFD, 0));
    if (is("dup2"))
        return keep(2, dup2(fd(1), fd(2)));
    if (is("dup3"))
        return keep(2, dup3(fd(1), fd(2), O_CLOEXEC));
    if (is("setfl"))
        return fcntl(fd(1), F_SETFL, flags(2));
    if (is("lseek"))
        return lseek(fd(1), num(2), whence(3));
    if (is("ftruncate"))
        return ftruncate(fd(1), num(2));
    if (is("fsync"))
        return fsync(fd(1));
    if (is("fdatasync"))
        return fdatasync(fd(1));
    if (is("stat"))
        return stat(arg(1), &st);
    if (is("lstat"))
        return lstat(arg(1), &st);
    if (is("fstatat"))
        return fstatat(AT_FDCWD, arg(1), &st, 0);
    if (is("statx"))
        return statx(AT_FDCWD, arg(1), 0, STATX_BASIC_STATS, &stx);
    if (is("fstat"))
        return fstat(fd(1), &st);
    if (is("rename"))
        return rename(arg(1), arg(2));
    if (is("renameat"))
        return renameat(AT_FDCWD, arg(1), AT_FDCWD, arg(2));
    if (is("unlink"))
        return unlink(arg(1));
    if (is("copy_file_range"))
        return copy_file_range(fd(1), NULL, fd(2), NULL, count(3), 0);
    if (is("sendfile"))
        return sendfile(fd(2), fd(1), NULL, count(3));
    if (is("mmap")) {
        void* at = mmap(NULL, count(2), PROT_READ, MAP_SHARED, fd(1), num(3));
        return at == MAP_FAILED ? -1 : munmap(at, count(2));
    }
    if (is("close")) {
        int result = close(fd(1));
        fds[handle(1)] = -1;
        return result;
    }
    return stream_op();
}

int main(int argc, char** argv) {
    if (argc != 2) {
        fputs("usage: replay SCRIPT.ops (in an empty directory)\n", stderr);
        return 2;
    }
    script = argv[1];
    FILE* in = fopen(script, "r");
    if (!in)
        bad(strerror(errno));
    for (int h = 0; h < HANDLES; h++)
        fds[h] = -1;

    char* line = NULL;
    size_t room = 0;
    while (getline(&line, &room, in) >= 0) {
        line_no++;
        line[strcspn(line, "#")] = '\0';
        words = 0;
        for (char* w = strtok(line, " \t\r\n"); w; w = strtok(NULL, " \t\r\n")) {
            if (words == MAX_WORDS)
                bad("too many words");
            word[words++] = w;
        }
        if (words == 0)
            continue;
        int stated = words > 2 && strcmp(word[words - 2], "=") == 0;
        long long expected = stated ? num(words - 1) : 0;
        words -= 2 * stated;

        long long result = run();
        if (stated ? result != expected : result < 0) {
            fprintf(stderr, "%s:%d: %s returned %lld (%s)\n", script, line_no, word[0], result,
                    result < 0 ? strerror(errno) : "not as stated");
            return 1;
        }
    }
    free(line);
    fclose(in);
    return 0;
}
