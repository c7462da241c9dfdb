#include "command/launch/fault_samples.hpp"

#include "core/base/atomic.hpp"
#include "core/base/text.hpp"

#include <climits>
#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

namespace iogauge::cli {
namespace {

// An unprivileged user may lock this much for each processor, for all their programs together.
constexpr size_t largest_buffer = 512 << 10;
constexpr size_t smallest_buffer = 64 << 10;

// Every record but a sample ends in this, and a sample begins with it.
struct Stamp {
    int32_t pid;
    int32_t tid;
    uint64_t moment_ns;
};

// A fault's start is sampled with its address, and its end without. That tells the two apart.
perf_event_attr attributes_for(perf_sw_ids kind) {
    const bool is_start = kind == PERF_COUNT_SW_PAGE_FAULTS;
    perf_event_attr attributes{};
    attributes.size = sizeof attributes;
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = kind;
    attributes.sample_period = 1;
    attributes.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | (is_start ? uint64_t{PERF_SAMPLE_ADDR} : 0);
    attributes.disabled = attributes.inherit = attributes.enable_on_exec = 1;
    attributes.exclude_kernel = attributes.exclude_hv = attributes.sample_id_all = 1;
    attributes.mmap = attributes.mmap2 = attributes.mmap_data = attributes.task = attributes.comm = is_start;
    attributes.use_clockid = attributes.watermark = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    attributes.wakeup_watermark = smallest_buffer / 2;
    return attributes;
}

std::string why_refused(int error) {
    if (int level = 0; error == EACCES && std::ifstream("/proc/sys/kernel/perf_event_paranoid") >> level && level > 2)
        return fmt::format("perf events are forbidden here (kernel.perf_event_paranoid is {}); have it set to 2",
                           level);
    if (error == EACCES || error == EPERM || error == ENOSYS)
        return fmt::format("perf events are forbidden here ({}), as in many containers", std::strerror(error));
    return fmt::format("perf_event_open failed: {}", std::strerror(error));
}

template <class T>
T read_as(std::span<const char> bytes, size_t offset = 0) {
    T value{};
    if (offset + sizeof value <= bytes.size())
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

void decode(const perf_event_header& header, std::span<const char> body, std::vector<FaultEvent>& events) {
    const bool is_sample = header.type == PERF_RECORD_SAMPLE;
    const auto stamp = read_as<Stamp>(is_sample ? body : body.last(std::min(body.size(), sizeof(Stamp))));
    const auto add = [&](FaultEvent::Kind kind) -> FaultEvent& {
        return events.emplace_back(FaultEvent{kind, stamp.pid, stamp.tid, stamp.moment_ns});
    };
    struct Mapped {
        int32_t pid, tid;
        uint64_t address, size, offset;
        uint32_t major_number, minor_number;
        uint64_t inode, generation;
        uint32_t protection, flags;
    };
    struct Task {
        int32_t pid, parent_pid, tid, parent_tid;
    };
    if (is_sample) {
        add(body.size() > sizeof stamp ? FaultEvent::fault_begins : FaultEvent::fault_ends).address =
            read_as<uint64_t>(body, sizeof stamp);
    } else if (header.type == PERF_RECORD_MMAP2 && body.size() > sizeof(Mapped)) {
        const auto mapped = read_as<Mapped>(body);
        FaultEvent& event = add(FaultEvent::mapped);
        event.address = mapped.address;
        event.size = mapped.size;
        event.device = makedev(mapped.major_number, mapped.minor_number);
        event.inode = mapped.protection != PROT_NONE ? mapped.inode : 0;
        event.path = text_of(body.subspan(sizeof mapped));
    } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
        const auto task = read_as<Task>(body);
        FaultEvent& event = add(header.type == PERF_RECORD_FORK ? FaultEvent::thread_begins : FaultEvent::thread_ends);
        std::tie(event.pid, event.tid, event.parent_pid) = std::tie(task.pid, task.tid, task.parent_pid);
    } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
        add(FaultEvent::executes);
    } else if (header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_THROTTLE) {
        add(FaultEvent::lost);
    }
}

} // namespace

FaultSamples::FaultSamples() {
    try {
        // Events that children inherit must each be for one processor.
        for (int processor = 0; processor < sysconf(_SC_NPROCESSORS_CONF); ++processor)
            watch_processor(processor);
    } catch (const std::exception&) {
        release();
        throw;
    }
}

FaultSamples::~FaultSamples() {
    release();
}

void FaultSamples::release() {
    for (const std::span<std::byte> buffer : buffers_)
        munmap(buffer.data(), buffer.size());
    for (const int fd : descriptors_)
        close(fd);
}

void FaultSamples::watch_processor(int processor) {
    const auto open_event = [&](perf_sw_ids kind) {
        perf_event_attr attributes = attributes_for(kind);
        const auto fd =
            static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, processor, -1, PERF_FLAG_FD_CLOEXEC));
        if (fd < 0 && errno != ENODEV) // That processor is offline.
            throw std::runtime_error(why_refused(errno));
        return fd < 0 ? fd : descriptors_.emplace_back(fd);
    };
    const int starts = open_event(PERF_COUNT_SW_PAGE_FAULTS);
    if (starts < 0)
        return;
    void* memory = MAP_FAILED;
    size_t size = 0;
    for (size_t data = largest_buffer; memory == MAP_FAILED && data >= smallest_buffer; data /= 2)
        memory = mmap(nullptr, size = getpagesize() + data, PROT_READ | PROT_WRITE, MAP_SHARED, starts, 0);
    if (memory == MAP_FAILED)
        throw std::runtime_error("there is no locked memory left for the buffers of perf events; raise `ulimit -l`, or "
                                 "put `iogauge run` before mpirun");
    buffers_.emplace_back(static_cast<std::byte*>(memory), size);
    waited_on_.push_back({starts, POLLIN, 0});
    for (const perf_sw_ids kind : {PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ})
        if (ioctl(open_event(kind), PERF_EVENT_IOC_SET_OUTPUT, starts) != 0)
            throw std::runtime_error(why_refused(errno));
}

void FaultSamples::wait(int milliseconds) {
    poll(waited_on_.data(), waited_on_.size(), milliseconds);
}

void FaultSamples::take(std::vector<FaultEvent>& events) {
    std::vector<char> copy;
    for (const std::span<std::byte> buffer : buffers_) {
        auto& control = *reinterpret_cast<perf_event_mmap_page*>(buffer.data());
        const std::span<const char> data(reinterpret_cast<char*>(buffer.data()) + control.data_offset,
                                         control.data_size);
        const uint64_t head = load(control.data_head);
        const std::span<const char> rest = data.subspan(control.data_tail % data.size());
        const size_t size = head - control.data_tail;
        copy.assign(rest.data(), rest.data() + std::min(size, rest.size()));
        copy.insert(copy.end(), data.data(), data.data() + (size - copy.size()));
        store(control.data_tail, head);
        for (std::span<const char> records = copy; !records.empty();) {
            const auto header = read_as<perf_event_header>(records);
            if (header.size < sizeof header || header.size > records.size())
                break;
            decode(header, records.first(header.size).subspan(sizeof header), events);
            records = records.subspan(header.size);
        }
        // The kernel reports a loss only with the next record, and there may be none.
        if (size + PATH_MAX > data.size())
            events.push_back({FaultEvent::lost});
    }
}

} // namespace iogauge::cli
