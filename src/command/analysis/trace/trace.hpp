// A timeline, wherever it came from: what every trace reader gives, and every trace writer takes.
// Times are in nanoseconds since the trace's start, on one clock for all processes.
#pragma once

#include "core/model/mpi.hpp"
#include "core/model/states.hpp"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace iogauge::analysis {

inline constexpr uint32_t no_index = UINT32_MAX;

// A kind of state, which has a duration, or of moment, which has none. The texts come from the measured program and
// need not be UTF-8.
struct StateType {
    std::string name;
    StateFamily family = StateFamily::region;
    MpiKind kind = MpiKind::other;
    Construct construct = Construct::none;
    bool is_moment = false;
    std::string colour = {};       // an X11 name, if its author chose one
    std::string cargo_format = {}; // in CLOG2's tokens
};

struct TraceProcess {
    int rank = 0;
    int pid = 0;
    std::string host = {};
    std::string program = {};
    int64_t clock_shift = 0; // what was added to its own clock's readings
};

// A location is one thread's line in the timeline. Threads that never ran at the same time may share a location.
struct Location {
    uint32_t process = 0;
    uint32_t thread = 0; // 0, 1, ... within the process
};

struct Communicator {
    std::string name;
    // Indices into `processes` by rank in the communicator; `no_index` for one that left no trace.
    std::vector<uint32_t> members;
    size_t first_group = 0; // of an intercommunicator, how many of `members` are on one side; else 0
};

struct SourceLine {
    std::string file; // or the module, if `line` is 0
    uint32_t line = 0;
    std::string function;
};

struct IoDetail {
    IoOperation operation = IoOperation::read;
    IoLayer layer = IoLayer::posix;
    uint32_t file = no_index;
    std::optional<uint64_t> offset = {};
    uint64_t bytes = 0;
    bool failed = false;
    int error = 0;
    Interval time{}; // as measured; the state may be shorter, so that it nests
};

struct CollectiveDetail {
    uint32_t communicator = no_index;
    uint32_t root = no_index;      // an index into its members
    ByDirection<uint64_t> bytes{}; // received, sent
};

struct Message {
    uint32_t communicator = no_index;
    uint32_t own_member = 0; // indices into its members
    uint32_t peer_member = 0;
    int32_t tag = 0;
    uint64_t bytes = 0;
    // This id is shared by a send and its receive, and the receive is never earlier than the send. It is empty if the
    // other end is not in the trace.
    std::optional<uint64_t> arrow = {};
    uint64_t posted = 0; // when a receive was posted
};

struct TraceEvent {
    enum class Kind : uint8_t { enter, leave, moment, send, receive };

    Kind kind = Kind::enter;
    uint64_t time = 0;
    uint32_t state = no_index;                       // unset for a send or receive
    uint32_t site = no_index;                        // on a leave or a moment
    bool unfinished = false;                         // on a leave that was made up: the real one was never recorded
    std::optional<IoDetail> io = {};                 // on a leave
    std::optional<CollectiveDetail> collective = {}; // on a leave
    Message message{};
    std::optional<int64_t> value = {}; // the program's own number
    std::string cargo = {};            // packed as the state's `cargo_format` says
    // On the leave of an MPI call, these are the bytes received and sent that no message or other detail holds, such as
    // those of one-sided calls.
    ByDirection<uint64_t> other_bytes{};
    std::optional<uint64_t> awaited_arrow = {}; // on the leave of an MPI_Wait that completed a send
};

// One location's events. Their times never fall, every enter has its leave, and states nest.
// Sends and receives may lie outside any state.
class EventStream {
public:
    virtual ~EventStream() = default;
    // Null at the end. The event is valid until the next call. Throws if the input has become unreadable.
    virtual const TraceEvent* next() = 0;
};

// All definitions are complete before any event is read. Events are streamed, and may be read any number of times.
class Trace {
public:
    virtual ~Trace() = default;
    // A stream holds a few tens of kilobytes at most and no descriptor, so all locations can be open at once.
    [[nodiscard]] virtual std::unique_ptr<EventStream> events_of(size_t location) const = 0;

    std::vector<std::string> command;
    int64_t start_realtime_ns = 0;       // 0 if unknown
    uint64_t end = 0;                    // no event is later
    std::vector<TraceProcess> processes; // by rank; a rank may have several
    std::vector<Location> locations;     // by process, then thread
    std::vector<StateType> states;
    std::vector<Communicator> communicators;
    std::vector<std::string> files;
    std::vector<SourceLine> sites;
    // These sentences say what is missing or doubtful. All code that uses the trace must pass them on to the user.
    std::vector<std::string> notes;
    std::vector<std::string> errors; // one for each of a recording's files that could not be read
};

} // namespace iogauge::analysis
