#include "log.hpp"

#include "clocks.hpp"
#include "command/formats/clog2/cargo.hpp"
#include "command/formats/clog2/mpe_ids.hpp"
#include "communicators.hpp"
#include "merge.hpp"

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

namespace iogauge::mpe {
namespace {

using namespace clog2;

int32_t thread_number() {
    static std::atomic<int32_t> threads = 0;
    thread_local const int32_t number = threads++;
    return number;
}

MPI_Comm private_world() {
    MPI_Comm world = MPI_COMM_NULL;
    REAL(Comm_dup)(MPI_COMM_WORLD, &world);
    return world;
}

int size_of_world() {
    int ranks = 0;
    REAL(Comm_size)(MPI_COMM_WORLD, &ranks);
    return ranks;
}

struct Log {
    Log() {
        REAL(Barrier)(world);
        origin = origin_of_rank_0 = now();
        REAL(Bcast)(&origin_of_rank_0, 1, MPI_DOUBLE, 0, world);
        add_shift(measure_shift());
        add_communicator(MPI_COMM_WORLD, true);
        add_communicator(MPI_COMM_SELF, true);
        if (communicators.world_rank != 0)
            return;
        for (const auto& [name, value] : {std::pair<const char*, int>{"MPI_PROC_NULL", MPI_PROC_NULL},
                                          {"MPI_ANY_SOURCE", MPI_ANY_SOURCE},
                                          {"MPI_ANY_TAG", MPI_ANY_TAG}})
            add(own_place(), Constant{.value = value, .name = {name}});
        if (settings.logs_spilling)
            define_state(spilling_state, library_state_name(spilling_state), {});
    }

    [[nodiscard]] CommPlace own_place() const { return {.rank = communicators.world_rank}; }

    [[nodiscard]] double measure_shift() const {
        return settings.synchronises ? origin + lead_of_rank_0(world, settings.clock_rounds) - origin_of_rank_0 : 0;
    }

    void add_shift(double shift) { add(own_place(), TimeShift{shift}); }

    void stamp(CommPlace comm_place, const auto& body) {
        records.add(Record::of(now() - origin, {comm_place.group, comm_place.rank, thread_number()}, body));
    }

    void add(CommPlace comm_place, const auto& body) {
        stamp(comm_place, body);
        if (!records.is_full())
            return;
        if (settings.logs_spilling)
            stamp(own_place(), BareEvent{2 * spilling_state});
        records.spill();
        if (settings.logs_spilling)
            stamp(own_place(), BareEvent{2 * spilling_state + 1});
    }

    // Memberships are logged even while logging is stopped, since later records cannot be interpreted without them.
    CommPlace add_communicator(MPI_Comm comm, bool is_new) {
        std::vector<Membership> memberships;
        const CommPlace comm_place = communicators.add(comm, is_new, memberships);
        for (const Membership& membership : memberships)
            add(own_place(), membership);
        return comm_place;
    }

    void define_state(int state, std::string_view name, std::string_view format) {
        append(definitions,
               Record::of(0, {}, StateDefinition{state, 2 * state, 2 * state + 1, 0, colour_of(name), name, format}));
    }

    const Settings settings = Settings::agreed();
    MPI_Comm world = private_world();
    Communicators communicators;
    Preamble preamble{
        .block_size = settings.block_size, .buffered_blocks = settings.buffered_blocks, .ranks = size_of_world()};
    LocalLog records{settings, communicators.world_rank, preamble.ranks};
    std::string definitions;
    double origin = 0;
    double origin_of_rank_0 = 0;
    bool is_on = true;
};

// None of these has a destructor, so that an exit handler can still finish the log.
std::mutex lock;
Log* open_log = nullptr;
std::atomic<const std::string*> merged_file = nullptr;
std::atomic<int> next_event = first_user_event;
std::atomic<int> next_solo_event = first_user_solo_event;

template <class Action>
int with_log(Action action) try {
    const std::lock_guard held(lock);
    if (!open_log)
        return MPE_LOG_NOT_INITIALIZED;
    action(*open_log);
    return MPE_LOG_OK;
} catch (const std::bad_alloc&) {
    return MPE_LOG_NO_MEMORY;
}

template <class Action>
int if_logging(Action action) {
    return with_log([&](Log& log) {
        if (log.is_on)
            action(log);
    });
}

std::string_view text_of(const char* text) {
    return text ? text : "";
}

// Jumpshot fails on an empty colour, and on a token that it does not know.
template <class Definition>
Record described(Definition definition, const char* name, const char* colour, const char* format) {
    definition.name = text_of(name);
    definition.colour = text_of(colour).empty() ? colour_of(text_of(name)) : colour;
    definition.format = valid_part(text_of(format).substr(0, Format::longest));
    return Record::of(0, {}, definition);
}

} // namespace

CommPlace place_in(MPI_Comm comm) {
    CommPlace comm_place;
    with_log([&](Log& log) {
        const std::optional<CommPlace> known = log.communicators.find(comm);
        comm_place = known ? *known : log.add_communicator(comm, false);
    });
    return comm_place;
}

CommPlace add_communicator(MPI_Comm comm) {
    CommPlace comm_place;
    with_log([&](Log& log) { comm_place = log.add_communicator(comm, true); });
    return comm_place;
}

int log_event(CommPlace comm_place, int event, const char* cargo) {
    if (!cargo)
        return if_logging([&](Log& log) { log.add(comm_place, BareEvent{event}); });
    CargoEvent loaded{event};
    std::memcpy(loaded.cargo.data(), cargo, cargo_size);
    return if_logging([&](Log& log) { log.add(comm_place, loaded); });
}

int log_message(CommPlace comm_place, MessageEnd::Kind kind, int peer, int tag, int64_t bytes) {
    const auto size = static_cast<int32_t>(std::clamp<int64_t>(bytes, 0, INT32_MAX));
    return if_logging([&](Log& log) {
        if (peer != MPI_PROC_NULL)
            log.add(comm_place, MessageEnd{kind, comm_place.peer_group, peer, tag, size});
    });
}

int log_freeing(CommPlace comm_place) {
    comm_place.group = comm_place.communicator;
    return if_logging([&](Log& log) { log.add(comm_place, Membership{Membership::freed, unknown_id, -1, -1, {}}); });
}

void describe_library_state(int state, std::string_view name, std::string_view format) {
    with_log([&](Log& log) { log.define_state(state, name, format); });
}

void describe_library_event(int event) {
    with_log([&](Log& log) {
        const std::string name = library_event_name(event);
        append(log.definitions, described(EventDefinition{event, 0, {}, {}, {}}, name.c_str(), nullptr, nullptr));
        ++log.preamble.library_solo_events;
    });
}

} // namespace iogauge::mpe

using namespace iogauge::mpe;
using namespace iogauge::formats::clog2;

int MPE_Init_log() try {
    if (MPE_Initialized_logging() != 0) {
        MPE_Start_log();
        return MPE_LOG_OK;
    }
    int is_initialised = 0;
    REAL(Initialized)(&is_initialised);
    if (is_initialised == 0) {
        std::fputs("MPE: MPE_Init_log was called before MPI_Init, and initialises MPI itself\n", stderr);
        REAL(Init)(nullptr, nullptr);
    }
    auto* log = new Log;
    const std::lock_guard held(lock);
    open_log = log;
    return MPE_LOG_OK;
} catch (const std::bad_alloc&) {
    return MPE_LOG_NO_MEMORY;
}

int MPE_Log_sync_clocks() {
    // The shift is measured without holding the lock. Measuring waits for other ranks, and they may be waiting for
    // another thread of this process that needs to log.
    const Log* log = nullptr;
    if (const int result = with_log([&](Log& open) { log = &open; }); !log || !log->settings.synchronises)
        return result;
    const double shift = log->measure_shift();
    return with_log([&](Log& open) { open.add_shift(shift); });
}

int MPE_Finish_log(const char* name) try {
    std::unique_ptr<Log> log;
    with_log([&](Log&) { log.reset(std::exchange(open_log, nullptr)); });
    if (!log)
        return merged_file ? MPE_LOG_OK : MPE_LOG_NOT_INITIALIZED;
    const char* prefix = std::getenv("MPE_LOGFILE_PREFIX");
    const std::string& path = *(merged_file = new std::string(std::string(prefix ? prefix
                                                                          : name ? name
                                                                                 : "Unknown") +
                                                              ".clog2"));
    int is_finalised = 0;
    REAL(Finalized)(&is_finalised);
    if (is_finalised != 0) {
        std::fprintf(stderr, "MPE: cannot write '%s': MPE_Finish_log was called after MPI_Finalize\n", path.c_str());
        return MPE_LOG_FILE_PROB;
    }
    log->preamble.user_solo_events = next_solo_event - first_user_solo_event;
    const bool is_whole =
        merge_logs(log->world, path, {log->records, log->definitions, log->communicators.table, log->preamble});
    if (log->settings.lists_hosts)
        write_host_names(log->world, path + ".pnm");
    REAL(Comm_free)(&log->world);
    return is_whole ? MPE_LOG_OK : MPE_LOG_FILE_PROB;
} catch (const std::bad_alloc&) {
    return MPE_LOG_NO_MEMORY;
}

int MPE_Initialized_logging() {
    return merged_file ? 2 : with_log([](Log&) {}) == MPE_LOG_OK;
}

const char* MPE_Log_merged_logfilename() {
    return merged_file ? merged_file.load()->c_str() : "";
}

int MPE_Start_log() {
    return with_log([](Log& log) { log.is_on = true; });
}

int MPE_Stop_log() {
    return with_log([](Log& log) { log.is_on = false; });
}

int MPE_Log_get_state_eventIDs(int* start, int* final) {
    *start = next_event.fetch_add(2);
    *final = *start + 1;
    return MPE_LOG_OK;
}

int MPE_Log_get_solo_eventID(int* event) {
    *event = next_solo_event++;
    return MPE_LOG_OK;
}

int MPE_Log_get_event_number() {
    return next_event++;
}

int MPE_Describe_info_state(int start, int final, const char* name, const char* color, const char* format) {
    return if_logging([&](Log& log) {
        const StateDefinition state{first_user_state + log.preamble.user_states++, start, final, 0, {}, {}, {}};
        append(log.definitions, described(state, name, color, format));
    });
}

int MPE_Describe_info_event(int event, const char* name, const char* color, const char* format) {
    return if_logging([&](Log& log) {
        append(log.definitions, described(EventDefinition{event, 0, {}, {}, {}}, name, color, format));
    });
}
