// Writes the recording of a rank that never ran, so that its times are exact.
#pragma once

#include "core/model/event.hpp"
#include "core/recording/layout.hpp"
#include "core/recording/mpi_trace.hpp"
#include "core/recording/schema.hpp"
#include "core/recording/trace.hpp"
#include "support/process.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fstream>

namespace iogauge::test {

struct Host {
    int number = 0;
    int64_t wall_clock_error = 0;
    double drift = 0;
};

// Times are true nanoseconds since the job's start. The file is done when the object is gone.
class WrittenRank {
public:
    using EventKind = recording::EventKind;
    static constexpr uint32_t world = 1;

    WrittenRank(const TempDir& dir, int rank, int ranks, Host host = {})
        : file_(dir / fmt::format("{}.iog", rank), std::ios::binary), host_(host) {
        header.magic = recording::magic;
        header.version = recording::format_version;
        header.schema = recording::schema_checksum;
        header.source = recording::Source::replacement;
        header.used = sizeof header;
        header.level = Level::log;
        header.pid = 100 + rank;
        header.rank = rank;
        header.ranks = ranks;
        header.start_ticks = ticks(0);
        header.start_realtime_ns = 1'000'000'000 * ns_per_second + host.wall_clock_error;
        header.ns_per_tick = 1;
        header.ending = recording::Ending::exited;
        fmt::format_to(header.host, "node-{}", host.number);
        add(recording::Kind::mpi_process, 0, MpiProcess{MpiProcess::initialised, rank, ranks, {}});
        add(recording::Kind::communicator, world,
            recording::CommunicatorRecord{1, static_cast<uint32_t>(rank), 0, 0, recording::CommunicatorRecord::world, 0,
                                          static_cast<uint32_t>(ranks)});
    }

    ~WrittenRank() {
        flush();
        header.extent = header.used;
        file_.seekp(0).write(reinterpret_cast<const char*>(&header), sizeof header);
    }
    WrittenRank(const WrittenRank&) = delete;
    WrittenRank& operator=(const WrittenRank&) = delete;

    void event(EventKind kind, uint32_t subject, uint64_t time, std::initializer_list<uint64_t> rest = {}) {
        if (events_.size() > recording::largest_payload / sizeof(uint64_t) - recording::EventWords{}.size())
            flush();
        const bool is_state = kind == EventKind::enter || kind == EventKind::leave;
        events_.push_back(std::bit_cast<uint64_t>(
            recording::EventHead{static_cast<uint64_t>(kind), 2 + rest.size(),
                                 is_state ? static_cast<uint64_t>(StateFamily::mpi) : 0, subject, 0}));
        events_.push_back(header.end_ticks = ticks(time));
        events_.insert(events_.end(), rest);
    }

    void enter(std::string_view name, uint64_t time) {
        const auto functions = mpi_functions();
        const auto is_it = [&](const MpiFunction& function) { return function.name == name; };
        function_ = std::find_if(functions.begin(), functions.end(), is_it) - functions.begin();
        event(EventKind::enter, function_, time);
    }
    void leave(uint64_t time) { event(EventKind::leave, function_, time); }

    void sent(uint64_t time, int receiver, int tag = 0, uint32_t communicator = world) {
        event(EventKind::send, communicator, time, {recording::peer_and_tag(receiver, tag), 8});
    }
    void received(Interval time, int sender, int tag = 0, uint32_t communicator = world) {
        event(EventKind::receive, communicator, time.end, {recording::peer_and_tag(sender, tag), 8, ticks(time.start)});
    }

    void send(Interval time, int receiver, int tag = 0, std::string_view name = "MPI_Send") {
        enter(name, time.start);
        sent(time.start, receiver, tag);
        leave(time.end);
    }
    void receive(Interval time, int sender, int tag = 0, std::string_view name = "MPI_Recv") {
        enter(name, time.start);
        received(time, sender, tag);
        leave(time.end);
    }
    void collective(std::string_view name, Interval time, int root = -1) {
        enter(name, time.start);
        event(EventKind::collective, world, time.end,
              {root < 0 ? recording::no_root : recording::first_peer_is_root + root, 8, 8});
        leave(time.end);
    }

    recording::Header header{};

private:
    [[nodiscard]] Ticks ticks(uint64_t time) const {
        const auto gained = static_cast<int64_t>(static_cast<double>(time) * host_.drift);
        return (host_.number + 1) * 1000 * ns_per_second + time + gained;
    }

    void write(recording::Kind kind, uint32_t subject, const void* payload, size_t size) {
        const auto put = [&](recording::Tag tag) {
            file_.seekp(static_cast<std::streamoff>(header.used))
                .write(reinterpret_cast<const char*>(&tag), sizeof tag);
            header.used = recording::offset_after(header.used, tag);
        };
        while (header.used + sizeof(recording::Tag) + size > recording::Segment::holding(header.used).end())
            put({0, static_cast<uint64_t>(recording::Kind::padding), 0, 0});
        put({size / sizeof(uint64_t), static_cast<uint64_t>(kind), 1, subject});
        file_.write(static_cast<const char*>(payload), static_cast<std::streamsize>(size));
    }

    template <class T>
    void add(recording::Kind kind, uint32_t subject, const T& record) {
        write(kind, subject, &record, sizeof record);
    }

    void flush() {
        write(recording::Kind::trace, 0, events_.data(), events_.size() * sizeof(uint64_t));
        events_.clear();
    }

    std::ofstream file_;
    Host host_;
    std::vector<uint64_t> events_;
    uint32_t function_ = 0;
};

} // namespace iogauge::test
