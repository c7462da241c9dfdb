#include "command/formats/otf2/otf2.hpp"

#include "command/formats/note_count.hpp"
#include "command/formats/otf2/definitions.hpp"
#include "command/formats/otf2/destination.hpp"
#include "command/formats/otf2/details_ahead.hpp"
#include "command/formats/viewer_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace iogauge::formats {
namespace {

using namespace otf2;
using analysis::CollectiveDetail;
using analysis::Communicator;
using analysis::IoDetail;
using analysis::Trace;
using analysis::TraceEvent;
using Kind = TraceEvent::Kind;

// The ranks of an intercommunicator count from 0 on each side.
uint32_t rank_in(const Communicator& communicator, uint32_t member) {
    return member < communicator.first_group ? member : member - communicator.first_group;
}

bool is_operation(const IoDetail& call) {
    return is_transfer(call.operation) || call.operation == IoOperation::sync;
}

class Writer {
public:
    Writer(Archive& archive, const Trace& trace) : archive_(archive), trace_(trace), definitions_(archive, trace) {
        for (const analysis::StateType& state : trace.states)
            operations_.push_back(collective_operation(state));
        for (const analysis::SourceLine& site : trace.sites)
            functions_.push_back(definitions_.string(printable(site.function)));
    }

    Losses write() {
        for (size_t location = 0; location < trace_.locations.size(); ++location)
            write_location(location);
        definitions_.add_communicators();
        return losses();
    }

private:
    void write_location(size_t location) {
        location_ = location;
        process_ = trace_.locations[location].process;
        own_members_.clear();
        last_posted_.clear();
        events_ = archive_.open_location(location);
        for (DetailsAhead stream(trace_.events_of(location)); const TraceEvent* event = stream.next();) {
            if (event->kind == Kind::enter)
                enter(*event);
            else if (event->kind == Kind::leave)
                leave(*event);
            else if (event->kind == Kind::moment)
                write_moment(*event);
            else
                write_message(*event);
        }
        definitions_.add_location(location, archive_.close_location(location, events_));
    }

    // libotf2 clears this list each time it writes an event.
    [[nodiscard]] OTF2_AttributeList* attributes() const { return attributes_.get(); }

    void add_text(Attribute attribute, const std::string& text) {
        check(OTF2_AttributeList_AddStringRef(attributes(), attribute, definitions_.string(text)));
    }

    void add_details(const TraceEvent& event) {
        if (event.site < trace_.sites.size()) {
            check(OTF2_AttributeList_AddSourceCodeLocationRef(attributes(), site_attribute, event.site));
            check(OTF2_AttributeList_AddStringRef(attributes(), function_attribute, functions_[event.site]));
        }
        if (event.value)
            check(OTF2_AttributeList_AddInt64(attributes(), value_attribute, *event.value));
        if (!event.cargo.empty())
            add_text(cargo_attribute, cargo_text(trace_.states[event.state].cargo_format, event.cargo));
        if (event.unfinished)
            check(OTF2_AttributeList_AddUint8(attributes(), unfinished_attribute, 1));
    }

    void enter(const TraceEvent& event) {
        add_details(event);
        check(OTF2_EvtWriter_Enter(events_, attributes(), event.time, event.state));
        begun_.push_back(begin_operations(event));
    }

    [[nodiscard]] bool is_known_collective(const TraceEvent& event) const {
        return event.collective && operations_[event.state] &&
               event.collective->communicator < trace_.communicators.size();
    }

    // Writes the begin records of the event's collective or I/O operation, and returns whether it wrote any.
    bool begin_operations(const TraceEvent& event) {
        if (is_known_collective(event))
            check(OTF2_EvtWriter_MpiCollectiveBegin(events_, nullptr, event.time));
        if (!event.io || !is_operation(*event.io))
            return is_known_collective(event);
        const IoDetail& call = *event.io;
        if (call.offset)
            check(OTF2_AttributeList_AddUint64(attributes(), offset_attribute, *call.offset));
        const OTF2_IoOperationMode mode = call.operation == IoOperation::read    ? OTF2_IO_OPERATION_MODE_READ
                                          : call.operation == IoOperation::write ? OTF2_IO_OPERATION_MODE_WRITE
                                                                                 : OTF2_IO_OPERATION_MODE_FLUSH;
        check(OTF2_EvtWriter_IoOperationBegin(events_, attributes(), event.time, definitions_.handle(process_, call),
                                              mode, OTF2_IO_OPERATION_FLAG_NONE, call.bytes, operation_id()));
        return true;
    }

    // The location and the nesting depth together are unique among the operations in progress.
    [[nodiscard]] uint64_t operation_id() const { return location_ << 32 | begun_.size(); }

    void leave(const TraceEvent& event) {
        const bool has_begun = begun_.back();
        begun_.pop_back();
        if (!has_begun && begin_operations(event))
            ++late_beginnings_;
        if (event.io && is_operation(*event.io))
            check(OTF2_EvtWriter_IoOperationComplete(events_, nullptr, event.time,
                                                     definitions_.handle(process_, *event.io), event.io->bytes,
                                                     operation_id()));
        if (event.collective)
            end_collective(event, *event.collective);
        add_unrecorded_bytes(event);
        if (event.io)
            add_io_details(*event.io);
        add_details(event);
        check(OTF2_EvtWriter_Leave(events_, attributes(), event.time, event.state));
    }

    void add_io_details(const IoDetail& call) {
        if (!is_operation(call) && call.file < trace_.files.size())
            check(OTF2_AttributeList_AddIoFileRef(attributes(), file_attribute, call.file));
        if (!is_operation(call) && call.offset)
            check(OTF2_AttributeList_AddUint64(attributes(), offset_attribute, *call.offset));
        if (call.failed)
            add_text(error_attribute, error_text(call));
    }

    void end_collective(const TraceEvent& event, const CollectiveDetail& call) {
        const uint32_t root = root_of(call);
        if (is_known_collective(event))
            return check(OTF2_EvtWriter_MpiCollectiveEnd(events_, nullptr, event.time, *operations_[event.state],
                                                         call.communicator, root, call.bytes[writing],
                                                         call.bytes[reading]));
        ++other_collectives_;
        if (call.communicator < trace_.communicators.size())
            check(OTF2_AttributeList_AddCommRef(attributes(), communicator_attribute, call.communicator));
        if (root != OTF2_COLLECTIVE_ROOT_NONE)
            check(OTF2_AttributeList_AddUint32(attributes(), root_attribute, root));
    }

    void add_unrecorded_bytes(const TraceEvent& event) {
        const bool is_other_collective = event.collective && !is_known_collective(event);
        for (const Direction way : directions)
            if (const uint64_t bytes =
                    event.other_bytes[way] + (is_other_collective ? event.collective->bytes[way] : 0))
                check(OTF2_AttributeList_AddUint64(attributes(), way == writing ? sent_attribute : received_attribute,
                                                   bytes));
    }

    [[nodiscard]] const Communicator* communicator_with(uint32_t index, uint32_t member) const {
        const bool is_known =
            index < trace_.communicators.size() && member < trace_.communicators[index].members.size();
        return is_known ? &trace_.communicators[index] : nullptr;
    }

    uint32_t root_of(const CollectiveDetail& call) {
        const Communicator* communicator = communicator_with(call.communicator, call.root);
        if (!communicator)
            return OTF2_COLLECTIVE_ROOT_NONE;
        const auto& [name, members, first_group] = *communicator;
        if (first_group == 0)
            return call.root;
        const auto [own, is_new] = own_members_.try_emplace(call.communicator);
        if (is_new)
            own->second = std::find(members.begin(), members.end(), process_) - members.begin();
        if (own->second == call.root)
            return OTF2_COLLECTIVE_ROOT_SELF;
        if ((own->second < first_group) == (call.root < first_group))
            return OTF2_COLLECTIVE_ROOT_THIS_GROUP;
        return rank_in(*communicator, call.root);
    }

    void write_moment(const TraceEvent& event) {
        ++moments_;
        check(OTF2_EvtWriter_Enter(events_, nullptr, event.time, event.state));
        add_details(event);
        check(OTF2_EvtWriter_Leave(events_, attributes(), event.time, event.state));
    }

    void write_message(const TraceEvent& event) {
        const analysis::Message& message = event.message;
        const Communicator* communicator = communicator_with(message.communicator, message.peer_member);
        if (!communicator) {
            ++peerless_messages_;
            return;
        }
        if (message.arrow)
            check(OTF2_AttributeList_AddUint64(attributes(), arrow_attribute, *message.arrow));
        if (event.kind == Kind::receive)
            check_order(message);
        const auto write = event.kind == Kind::send ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv;
        check(write(events_, attributes(), event.time, rank_in(*communicator, message.peer_member),
                    message.communicator, static_cast<uint32_t>(message.tag), message.bytes));
    }

    // Counts receives that a viewer may pair wrongly. MPI matches receives in the order of their posting, but a viewer
    // matches them in the order of their events.
    void check_order(const analysis::Message& receive) {
        constexpr size_t most_channels = 100'000;
        if (last_posted_.size() == most_channels)
            last_posted_.clear();
        uint64_t& last = last_posted_[{receive.communicator, receive.peer_member, receive.tag}];
        overtaken_receives_ += receive.posted < last;
        last = std::max(last, receive.posted);
    }

    [[nodiscard]] Losses losses() const {
        Losses lost;
        note_count(lost, moments_, "OTF2 has no events without a length; written as regions that take no time");
        note_count(lost, other_collectives_,
                   "OTF2 has no record for a collective call but the standard blocking ones on a known "
                   "communicator; written as regions with attributes");
        note_count(lost, peerless_messages_, "OTF2 cannot hold a send or receive whose peer is unknown; left out");
        note_count(lost, overtaken_receives_,
                   "OTF2 viewers pair messages by their order, so only the attribute Arrow is right for "
                   "a receive that completed after a later one with the same sender and tag; such receives");
        note_count(lost, late_beginnings_,
                   "the operation of a call that holds very many events begins at the call's end; such calls");
        note_count(lost, definitions_.cut_texts(),
                   fmt::format("OTF2 cannot hold a name of over {} bytes; cut", longest_text));
        if (std::any_of(trace_.states.begin(), trace_.states.end(), [](auto& state) { return !state.colour.empty(); }))
            lost.emplace_back("OTF2 has no colours; those of the states are left out");
        return lost;
    }

    Archive& archive_;
    const Trace& trace_;
    Definitions definitions_;
    std::unique_ptr<OTF2_AttributeList, decltype(&OTF2_AttributeList_Delete)> attributes_{
        checked(OTF2_AttributeList_New()), OTF2_AttributeList_Delete};
    std::vector<std::optional<OTF2_CollectiveOp>> operations_; // by state
    std::vector<OTF2_StringRef> functions_;                    // by site

    OTF2_EvtWriter* events_ = nullptr;
    uint64_t location_ = 0;
    uint32_t process_ = 0;
    std::vector<bool> begun_;                // for each open state, whether its begin records are written
    std::map<uint32_t, size_t> own_members_; // by intercommunicator
    std::map<std::tuple<uint32_t, uint32_t, int32_t>, uint64_t> last_posted_; // by communicator, sender and tag

    uint64_t moments_ = 0;
    uint64_t other_collectives_ = 0;
    uint64_t peerless_messages_ = 0;
    uint64_t overtaken_receives_ = 0;
    uint64_t late_beginnings_ = 0;
};

std::string description_of(const Trace& trace, const Losses& lost) {
    constexpr size_t longest_command = 1000;
    std::string text = printable(fmt::to_string(fmt::join(trace.command, " ")).substr(0, longest_command));
    for (const std::vector<std::string>* notes : {&trace.notes, &lost, &trace.errors})
        for (const std::string& note : *notes)
            text += "; note: " + printable(note);
    return text.size() > longest_text ? fmt::format("{}...", std::string_view(text).substr(0, longest_text)) : text;
}

size_t largest_group(const Trace& trace) {
    size_t members = 0;
    for (const Communicator& communicator : trace.communicators)
        members = std::max(members, communicator.members.size());
    return members + trace.processes.size();
}

} // namespace

Losses write_otf2(const std::filesystem::path& anchor, const Trace& trace) {
    std::filesystem::path named = anchor.has_filename() ? anchor : anchor.parent_path();
    if (named.extension() != ".otf2")
        named += ".otf2";
    const auto failure = [&](std::string_view cause) {
        return std::runtime_error(fmt::format("cannot write '{}': {}", named.string(), cause));
    };
    try {
        Destination destination(named);
        Archive archive(destination.folder_aside(), destination.name(), largest_group(trace));
        Losses lost = Writer(archive, trace).write();
        archive.finish(description_of(trace, lost));
        destination.finish();
        if (named != anchor)
            lost.push_back(fmt::format("an archive's name must end in .otf2, so it is '{}'", named.string()));
        return lost;
    } catch (const std::filesystem::filesystem_error& error) {
        throw failure(error.code().message());
    } catch (const std::runtime_error& error) {
        throw failure(error.what());
    }
}

} // namespace iogauge::formats
