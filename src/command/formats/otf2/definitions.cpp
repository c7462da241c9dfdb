#include "command/formats/otf2/definitions.hpp"

#include "command/formats/viewer_text.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace iogauge::formats::otf2 {
namespace {

using analysis::no_index;
using analysis::StateType;

constexpr OTF2_SystemTreeNodeRef machine = 0;

struct Collective {
    std::string_view function;
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role;
};

constexpr Collective collectives[] = {
    {"MPI_Barrier", OTF2_COLLECTIVE_OP_BARRIER, OTF2_REGION_ROLE_BARRIER},
    {"MPI_Bcast", OTF2_COLLECTIVE_OP_BCAST, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"MPI_Scatter", OTF2_COLLECTIVE_OP_SCATTER, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"MPI_Scatterv", OTF2_COLLECTIVE_OP_SCATTERV, OTF2_REGION_ROLE_COLL_ONE2ALL},
    {"MPI_Gather", OTF2_COLLECTIVE_OP_GATHER, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"MPI_Gatherv", OTF2_COLLECTIVE_OP_GATHERV, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"MPI_Reduce", OTF2_COLLECTIVE_OP_REDUCE, OTF2_REGION_ROLE_COLL_ALL2ONE},
    {"MPI_Allgather", OTF2_COLLECTIVE_OP_ALLGATHER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Allgatherv", OTF2_COLLECTIVE_OP_ALLGATHERV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Alltoall", OTF2_COLLECTIVE_OP_ALLTOALL, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Alltoallv", OTF2_COLLECTIVE_OP_ALLTOALLV, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Alltoallw", OTF2_COLLECTIVE_OP_ALLTOALLW, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Allreduce", OTF2_COLLECTIVE_OP_ALLREDUCE, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Reduce_scatter", OTF2_COLLECTIVE_OP_REDUCE_SCATTER, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Reduce_scatter_block", OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK, OTF2_REGION_ROLE_COLL_ALL2ALL},
    {"MPI_Scan", OTF2_COLLECTIVE_OP_SCAN, OTF2_REGION_ROLE_COLL_OTHER},
    {"MPI_Exscan", OTF2_COLLECTIVE_OP_EXSCAN, OTF2_REGION_ROLE_COLL_OTHER},
};

const Collective* collective_of(const StateType& state) {
    const Collective* found = std::ranges::find(collectives, std::string_view(state.name), &Collective::function);
    return found == std::end(collectives) ? nullptr : found;
}

OTF2_RegionRole role_of(const StateType& state) {
    // This array is indexed by Construct.
    constexpr OTF2_RegionRole constructs[] = {
        OTF2_REGION_ROLE_CODE, OTF2_REGION_ROLE_PARALLEL,  OTF2_REGION_ROLE_BARRIER, OTF2_REGION_ROLE_CRITICAL,
        OTF2_REGION_ROLE_LOOP, OTF2_REGION_ROLE_WORKSHARE, OTF2_REGION_ROLE_SECTION, OTF2_REGION_ROLE_SINGLE};
    if (state.family == StateFamily::openmp)
        return constructs[static_cast<size_t>(state.construct)];
    if (state.family == StateFamily::io) {
        const bool moves_data = state.name == "read" || state.name == "write" || state.name == "sync";
        return moves_data ? OTF2_REGION_ROLE_FILE_IO : OTF2_REGION_ROLE_FILE_IO_METADATA;
    }
    if (const Collective* collective = collective_of(state))
        return collective->role;
    switch (state.kind) {
    case MpiKind::pt2pt:
        return OTF2_REGION_ROLE_POINT2POINT;
    case MpiKind::coll:
        return OTF2_REGION_ROLE_COLL_OTHER;
    case MpiKind::rma:
        return OTF2_REGION_ROLE_RMA;
    case MpiKind::io:
        return OTF2_REGION_ROLE_FILE_IO;
    default:
        return state.family == StateFamily::mpi ? OTF2_REGION_ROLE_FUNCTION : OTF2_REGION_ROLE_CODE;
    }
}

} // namespace

std::optional<OTF2_CollectiveOp> collective_operation(const StateType& state) {
    const Collective* collective = collective_of(state);
    return collective ? std::optional(collective->operation) : std::nullopt;
}

Definitions::Definitions(Archive& archive, const analysis::Trace& trace)
    : archive_(archive), writer_(archive.definitions()), trace_(trace) {
    check(OTF2_GlobalDefWriter_WriteClockProperties(
        writer_, ns_per_second, 0, trace.end,
        trace.start_realtime_ns > 0 ? static_cast<uint64_t>(trace.start_realtime_ns) : OTF2_UNDEFINED_TIMESTAMP));
    add_paradigms();
    add_attributes();
    add_processes();
    add_regions();
    for (uint32_t file = 0; file < trace.files.size(); ++file)
        check(OTF2_GlobalDefWriter_WriteIoRegularFile(writer_, file, name(trace.files[file]), machine));
    for (uint32_t site = 0; site < trace.sites.size(); ++site)
        check(OTF2_GlobalDefWriter_WriteSourceCodeLocation(writer_, site, name(trace.sites[site].file),
                                                           trace.sites[site].line));
}

OTF2_StringRef Definitions::string(const std::string& text) {
    // The cache of strings is bounded because every event may have a different text. Defining a string twice is
    // harmless.
    constexpr size_t most_remembered = 100'000;
    if (recent_strings_.size() == most_remembered)
        recent_strings_.clear();
    const auto [known, is_new] = recent_strings_.try_emplace(text, string_count_);
    if (is_new) {
        cut_texts_ += text.size() > longest_text;
        check(OTF2_GlobalDefWriter_WriteString(writer_, string_count_++, text.substr(0, longest_text).c_str()));
    }
    return known->second;
}

OTF2_StringRef Definitions::name(std::string_view bytes) {
    return string(printable(bytes));
}

void Definitions::add_paradigms() {
    check(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_MPI, name("MPI"), OTF2_PARADIGM_CLASS_PROCESS));
    check(OTF2_GlobalDefWriter_WriteParadigm(writer_, OTF2_PARADIGM_OPENMP, name("OpenMP"),
                                             OTF2_PARADIGM_CLASS_THREAD_FORK_JOIN));
    const auto add_io = [&](IoLayer layer, std::string_view identification, std::string_view shown) {
        const OTF2_StringRef known_as = name(identification);
        check(OTF2_GlobalDefWriter_WriteIoParadigm(
            writer_, static_cast<OTF2_IoParadigmRef>(layer), known_as, name(shown),
            layer == IoLayer::mpiio ? OTF2_IO_PARADIGM_CLASS_PARALLEL : OTF2_IO_PARADIGM_CLASS_SERIAL,
            layer == IoLayer::posix ? OTF2_IO_PARADIGM_FLAG_OS : OTF2_IO_PARADIGM_FLAG_NONE, 0, nullptr, nullptr,
            nullptr));
    };
    add_io(IoLayer::posix, "POSIX", "POSIX I/O");
    add_io(IoLayer::stdio, "ISOC", "ISO C I/O");
    add_io(IoLayer::mpiio, "MPI-IO", "MPI I/O");
}

void Definitions::add_attributes() {
    const auto add = [&](Attribute attribute, std::string_view shown, OTF2_Type type, std::string_view description) {
        const OTF2_StringRef known_as = name(shown);
        check(OTF2_GlobalDefWriter_WriteAttribute(writer_, attribute, known_as, name(description), type));
    };
    add(offset_attribute, "Offset", OTF2_TYPE_UINT64, "Where in the file the call began");
    add(file_attribute, "File", OTF2_TYPE_IO_FILE, "The file of a call that moves no data");
    add(error_attribute, "Error", OTF2_TYPE_STRING, "Why the call failed");
    add(site_attribute, "SOURCE_CODE_LOCATION", OTF2_TYPE_SOURCE_CODE_LOCATION, "Where the call was made");
    add(function_attribute, "Function", OTF2_TYPE_STRING, "The function that made the call");
    add(value_attribute, "Value", OTF2_TYPE_INT64, "The program's own number");
    add(cargo_attribute, "Cargo", OTF2_TYPE_STRING, "The program's own data");
    add(unfinished_attribute, "Unfinished", OTF2_TYPE_UINT8, "The real end was never recorded");
    add(arrow_attribute, "Arrow", OTF2_TYPE_UINT64, "Shared by a send and its receive");
    add(communicator_attribute, "Communicator", OTF2_TYPE_COMM, "Of a collective call");
    add(root_attribute, "Root", OTF2_TYPE_UINT32, "Of a collective call");
    add(sent_attribute, "Sent", OTF2_TYPE_UINT64, "Bytes that no record holds");
    add(received_attribute, "Received", OTF2_TYPE_UINT64, "Bytes that no record holds");
}

void Definitions::add_processes() {
    const OTF2_StringRef root = name("machine");
    check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, machine, root, root, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    const OTF2_StringRef node_class = name("node");
    std::map<std::string_view, OTF2_SystemTreeNodeRef> nodes;
    for (uint32_t index = 0; index < trace_.processes.size(); ++index) {
        const analysis::TraceProcess& process = trace_.processes[index];
        const auto [node, is_new] = nodes.try_emplace(process.host, nodes.size() + 1);
        if (is_new)
            check(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer_, node->second,
                                                           name(process.host.empty() ? "unknown host" : process.host),
                                                           node_class, machine));
        check(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, index, string(process_name(process)),
                                                      OTF2_LOCATION_GROUP_TYPE_PROCESS, node->second,
                                                      OTF2_UNDEFINED_LOCATION_GROUP));
    }
}

void Definitions::add_regions() {
    // This array is indexed by StateFamily. I/O regions get no paradigm, because OTF2 attaches I/O paradigms to handles
    // instead.
    constexpr std::pair<OTF2_Paradigm, std::string_view> families[] = {{OTF2_PARADIGM_NONE, "POSIX I/O"},
                                                                       {OTF2_PARADIGM_MPI, "MPI"},
                                                                       {OTF2_PARADIGM_USER, "user"},
                                                                       {OTF2_PARADIGM_OPENMP, "OpenMP"}};
    for (uint32_t index = 0; index < trace_.states.size(); ++index) {
        const StateType& state = trace_.states[index];
        const auto [paradigm, description] = families[static_cast<size_t>(state.family)];
        const OTF2_StringRef shown = name(state.name);
        check(OTF2_GlobalDefWriter_WriteRegion(writer_, index, shown, shown, name(description), role_of(state),
                                               paradigm, OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0));
    }
}

OTF2_IoHandleRef Definitions::handle(uint32_t process, const analysis::IoDetail& call) {
    if (std::exchange(process_of_handles_, process) != process)
        handles_ = {};
    const auto layer = static_cast<OTF2_IoParadigmRef>(call.layer);
    const auto [known, is_new] = handles_.try_emplace(uint64_t{call.file} << 8 | layer, handle_count_);
    if (is_new) {
        const bool has_file = call.file < trace_.files.size();
        check(OTF2_GlobalDefWriter_WriteIoHandle(
            writer_, handle_count_, name(has_file ? trace_.files[call.file] : "(unknown file)"),
            has_file ? call.file : OTF2_UNDEFINED_IO_FILE, layer, OTF2_IO_HANDLE_FLAG_PRE_CREATED, OTF2_UNDEFINED_COMM,
            OTF2_UNDEFINED_IO_HANDLE));
        check(OTF2_GlobalDefWriter_WriteIoPreCreatedHandleState(
            writer_, handle_count_++, OTF2_IO_ACCESS_MODE_READ_WRITE, OTF2_IO_STATUS_FLAG_NONE));
    }
    return known->second;
}

void Definitions::add_location(size_t location, uint64_t events) {
    const analysis::Location& place = trace_.locations[location];
    check(OTF2_GlobalDefWriter_WriteLocation(writer_, location, string(thread_name(place)),
                                             OTF2_LOCATION_TYPE_CPU_THREAD, events, place.process));
}

// An empty process, for a communicator's member that left no trace.
OTF2_LocationRef Definitions::add_stand_in() {
    const OTF2_LocationGroupRef process = trace_.processes.size() + stand_in_count_;
    const OTF2_LocationRef location = trace_.locations.size() + stand_in_count_++;
    const OTF2_StringRef shown = name("no trace");
    archive_.close_location(location, archive_.open_location(location));
    check(OTF2_GlobalDefWriter_WriteLocationGroup(writer_, process, shown, OTF2_LOCATION_GROUP_TYPE_PROCESS, machine,
                                                  OTF2_UNDEFINED_LOCATION_GROUP));
    check(OTF2_GlobalDefWriter_WriteLocation(writer_, location, shown, OTF2_LOCATION_TYPE_CPU_THREAD, 0, process));
    return location;
}

OTF2_GroupRef Definitions::add_group(OTF2_GroupType type, const std::vector<uint64_t>& members) {
    check(OTF2_GlobalDefWriter_WriteGroup(writer_, group_count_, name(""), type, OTF2_PARADIGM_MPI,
                                          OTF2_GROUP_FLAG_NONE, members.size(), members.data()));
    return group_count_++;
}

// In OTF2, a communicator's groups hold indices into one global list, which has the first location of every MPI
// process.
void Definitions::add_communicators() {
    if (trace_.locations.empty())
        add_stand_in(); // readers refuse an archive without a location
    if (trace_.communicators.empty())
        return;
    std::vector<bool> is_member(trace_.processes.size());
    size_t most_missing = 0;
    for (const analysis::Communicator& communicator : trace_.communicators) {
        most_missing = std::max<size_t>(most_missing, std::ranges::count(communicator.members, no_index));
        for (const uint32_t process : communicator.members)
            if (process != no_index)
                is_member[process] = true;
    }
    std::vector<OTF2_LocationRef> first_locations(trace_.processes.size(), OTF2_UNDEFINED_LOCATION);
    for (size_t location = trace_.locations.size(); location-- > 0;)
        first_locations[trace_.locations[location].process] = location;

    std::vector<uint64_t> everyone;
    std::vector<uint64_t> places(trace_.processes.size());
    for (size_t process = 0; process < places.size(); ++process) {
        places[process] = everyone.size();
        if (is_member[process])
            everyone.push_back(first_locations[process] == OTF2_UNDEFINED_LOCATION ? add_stand_in()
                                                                                   : first_locations[process]);
    }
    const size_t first_stand_in = everyone.size();
    std::generate_n(std::back_inserter(everyone), most_missing, [&] { return add_stand_in(); });
    add_group(OTF2_GROUP_TYPE_COMM_LOCATIONS, everyone);

    for (uint32_t index = 0; index < trace_.communicators.size(); ++index) {
        const analysis::Communicator& communicator = trace_.communicators[index];
        size_t stand_in = first_stand_in;
        const auto group_of = [&](std::span<const uint32_t> processes) {
            std::vector<uint64_t> members;
            for (const uint32_t process : processes)
                members.push_back(process == no_index ? stand_in++ : places[process]);
            return add_group(OTF2_GROUP_TYPE_COMM_GROUP, members);
        };
        const std::span members(communicator.members);
        const OTF2_StringRef shown = name(communicator.name);
        if (communicator.first_group == 0) {
            check(OTF2_GlobalDefWriter_WriteComm(writer_, index, shown, group_of(members), OTF2_UNDEFINED_COMM,
                                                 OTF2_COMM_FLAG_NONE));
        } else {
            const OTF2_GroupRef first = group_of(members.first(communicator.first_group));
            check(OTF2_GlobalDefWriter_WriteInterComm(writer_, index, shown, first,
                                                      group_of(members.subspan(communicator.first_group)),
                                                      OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
        }
    }
}

} // namespace iogauge::formats::otf2
