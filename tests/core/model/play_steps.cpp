// Makes the calls of a script in their order, each in its process and thread. Usage: play_steps SCRIPT
#include "step.hpp"

#include <algorithm>
#include <condition_variable>
#include <fcntl.h>
#include <fstream>
#include <span>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <utility>
#include <vector>

namespace {

using namespace iogauge::test;

int descriptors[handles];
alignas(8) char buffer[largest_size + 8];

int64_t transfer(const Step& step, int fd) {
    char* start = buffer + step.shift;
    const size_t first = step.size / 16 * 8; // so that both pieces are aligned alike
    const iovec pieces[] = {{start, first}, {start + first, step.size - first}};
    const bool reads = step.op == Op::read;
    if (step.vectored && step.offset == at_position)
        return reads ? readv(fd, pieces, 2) : writev(fd, pieces, 2);
    if (step.vectored)
        return reads ? preadv(fd, pieces, 2, step.offset) : pwritev(fd, pieces, 2, step.offset);
    if (step.offset == at_position)
        return reads ? read(fd, start, step.size) : write(fd, start, step.size);
    return reads ? pread(fd, start, step.size, step.offset) : pwrite(fd, start, step.size, step.offset);
}

int64_t make_call(const Step& step) {
    int& fd = descriptors[step.handle];
    struct stat status {};
    switch (step.op) {
    case Op::open:
        fd = open(file_name(step.file).c_str(), step.flags, step.mode);
        return std::min(fd, 0);
    case Op::close:
        return close(std::exchange(fd, -1));
    case Op::read:
    case Op::write:
        return transfer(step, fd);
    case Op::seek:
        return lseek(fd, step.offset, SEEK_SET);
    case Op::dup: {
        int& copy = descriptors[step.other];
        copy = copy < 0 ? dup(fd) : dup2(fd, copy);
        return std::min(copy, 0);
    }
    case Op::setfl:
        return fcntl(fd, F_SETFL, step.flags);
    case Op::resize:
        return ftruncate(fd, step.size);
    case Op::stat:
        return stat(file_name(step.file).c_str(), &status);
    case Op::fstat:
        return fstat(fd, &status);
    case Op::map:
        return munmap(mmap(nullptr, 1, PROT_READ, MAP_SHARED, fd, 0), 1);
    case Op::sync:
        return fsync(fd);
    case Op::datasync:
        return fdatasync(fd);
    case Op::rename:
        return rename(file_name(step.file).c_str(), file_name(step.other).c_str());
    }
    return -1;
}

void play(std::span<const Step> steps) {
    std::mutex mutex;
    std::condition_variable advanced;
    size_t next = 0;
    const auto take_turns = [&](int thread) {
        std::unique_lock lock(mutex);
        for (;; advanced.notify_all()) {
            advanced.wait(lock, [&] { return next == steps.size() || steps[next].thread == thread; });
            if (next == steps.size())
                return;
            const Step& step = steps[next++];
            if (const int64_t result = make_call(step); result != step.result) {
                std::fprintf(stderr, "step %zu gave %ld, not %ld\n", next - 1, result, step.result);
                _exit(1);
            }
        }
    };
    std::vector<std::jthread> threads;
    for (int thread = 1; thread <= std::ranges::max(steps, {}, &Step::thread).thread; ++thread)
        threads.emplace_back(take_turns, thread);
    take_turns(0);
}

} // namespace

int main(int, char** argv) {
    std::vector<Step> steps;
    std::ifstream script(argv[1], std::ios::binary);
    for (Step step; script.read(reinterpret_cast<char*>(&step), sizeof step);)
        steps.push_back(step);
    std::ranges::fill(descriptors, -1);

    for (auto first = steps.begin(); first != steps.end();) {
        const auto end = std::find_if(first, steps.end(), [&](const Step& s) { return s.process != first->process; });
        if (fork() == 0) {
            play({first, end});
            _exit(0);
        }
        if (int status = 0; wait(&status) < 0 || status != 0)
            return 1;
        first = end;
    }
    return 0;
}
