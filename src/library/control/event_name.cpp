#include "library/control/event_name.hpp"

#include "core/base/text.hpp"
#include "library/control/heap.hpp"

#include <climits>

namespace iogauge::control {
namespace {

constexpr Qualifier known_qualifiers[] = {
    {"scope=process",
     "On any event: count every thread of the process; scope=job counts all recorded processes on this node"},
    {"path=*", "On any event that concerns files: count only those that match this glob; %XX stands for a byte"},
    {"pid=0", "On any event: count the whole process with this id; 0 is the calling one"},
    {"window=0", "On any event: make PAPI_start count for this many milliseconds and keep the result; 0 does not wait"},
};

// Why a qualifier is refused, with the remedy. Null if it is accepted.
using Refusal = const char*;

struct QualifiedName {
    EventRequest request;
    unsigned code = 0;
    QualifiedName* next = nullptr;
    char name[1000] = {};
    char glob[sizeof name] = {};
    char dataset_glob[sizeof name] = {};
};
constinit QualifiedName* qualified_names = nullptr;

int hex_value(char digit) {
    const size_t at = std::string_view("0123456789abcdef0123456789ABCDEF").find(digit);
    return at == std::string_view::npos ? -1 : static_cast<int>(at % 16);
}

Refusal decode_glob(std::string_view text, char* out) {
    if (text.empty())
        return ":path needs a glob, as in :path=*.h5";
    // PAPI's high-level API leaves this suffix on a name that has another '='. As part of a path, it would match
    // nothing and count 0.
    if (text.ends_with("=instant") || text.ends_with("=delta"))
        return "PAPI takes =instant and =delta only after the first '='; write :path(GLOB)=instant";
    for (size_t at = 0; at < text.size(); ++at) {
        int byte = static_cast<unsigned char>(text[at]);
        if (byte == '%') {
            const bool has_digits =
                at + 2 < text.size() && hex_value(text[at + 1]) >= 0 && hex_value(text[at + 2]) >= 0;
            byte = has_digits ? 16 * hex_value(text[at + 1]) + hex_value(text[at + 2]) : 0;
            if (byte == 0)
                return "in :path, % starts two hexadecimal digits other than 00; write %25 for a percent sign";
            at += 2;
        } else if (byte < ' ' || byte > '~') {
            return "in :path, write each byte that is not printable ASCII as %XX";
        }
        *out++ = static_cast<char>(byte);
    }
    return nullptr;
}

// Either key=value or key(value).
std::optional<std::string_view> value_for(std::string_view qualifier, std::string_view key) {
    if (!consume(qualifier, key))
        return std::nullopt;
    if (consume(qualifier, "="))
        return qualifier;
    if (!consume(qualifier, "(") || !qualifier.ends_with(')'))
        return std::nullopt;
    qualifier.remove_suffix(1);
    return qualifier;
}

Refusal apply_path(QualifiedName& name, std::string_view glob) {
    const Event& event = *name.request.event;
    if (event.family == Family::mpi)
        return ":path does not apply to the MPI_ events; the MPIIO_ events count MPI's calls by file";
    if (event.path_use == PathUse::refused)
        return ":path does not apply to events of sockets or of waiting, which concern no file, nor to the IO_URING_ "
               "events";
    if (name.glob[0] != '\0')
        return "an event takes one :path; add the event once for each glob";
    return decode_glob(glob, name.glob);
}

Refusal apply_dataset(QualifiedName& name, std::string_view glob) {
    if (!name.request.is_of_datasets())
        return ":dataset applies only to the HDF5_, NETCDF_ and PNETCDF_ events";
    if (glob.empty() || name.dataset_glob[0] != '\0')
        return "an event takes one :dataset with one glob, as in :dataset=/ocean/*";
    return decode_glob(glob, name.dataset_glob);
}

std::optional<int> number_in(std::string_view text) {
    const auto number = parse_count(text);
    return number && *number <= INT_MAX ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

Refusal apply_qualifier(QualifiedName& name, std::string_view qualifier) {
    EventRequest& request = name.request;
    if (const auto scope = value_for(qualifier, "scope")) {
        request.whole_job |= *scope == "job";
        request.whole_process |= *scope == "process" || *scope == "job";
        const bool is_known = *scope == "thread" || *scope == "process" || *scope == "job";
        return is_known ? nullptr : ":scope must be thread, process or job";
    }
    if (const auto glob = value_for(qualifier, "path"))
        return apply_path(name, *glob);
    if (const auto glob = value_for(qualifier, "dataset"))
        return apply_dataset(name, *glob);
    if (const auto text = value_for(qualifier, "pid")) {
        const auto pid = number_in(*text);
        request.pid = pid.value_or(0);
        request.whole_process = true;
        return pid ? nullptr : ":pid must be a process id, or 0 for the calling process";
    }
    if (const auto text = value_for(qualifier, "window")) {
        const auto window_ms = number_in(*text);
        request.window_ms = window_ms.value_or(0);
        return window_ms ? nullptr : ":window must be a whole number of milliseconds";
    }
    return "unknown qualifier; there are :scope=process, :path=GLOB, :dataset=GLOB, :pid=N and :window=MS, and %3A is "
           "a colon in a "
           "glob";
}

Refusal check_job_scope(const EventRequest& request) {
    const Behaviour behaviour = request.event->behaviour;
    if (request.pid != 0)
        return ":scope=job and :pid exclude each other; give one of them";
    if (behaviour != Behaviour::sum && behaviour != Behaviour::mean)
        return ":scope=job applies to sums and means, not to a level or a state; use :scope=process";
    if ((request.needs() & (needs_mappings | needs_faults)) != 0)
        return "only a process itself can count what is in its mappings; leave out :scope=job";
    if ((request.needs() & needs_probe) != 0)
        return "only a process itself can tell whether a call would block; use :scope=process";
    if ((request.needs() & needs_file_totals) != 0)
        return "with :path, only a process itself can count this; with :scope=job use READ_BYTES, WRITE_BYTES or the "
               "POSIX_ events";
    return nullptr;
}

std::string_view take_part(std::string_view& text) {
    const std::string_view part(text.data(), std::min(text.find(':'), text.size()));
    text.remove_prefix(part.size());
    return part;
}

unsigned intern(QualifiedName* candidate) {
    for (;;) {
        QualifiedName* newest = load(qualified_names);
        for (const QualifiedName* known = newest; known; known = known->next) {
            if (std::strcmp(known->name, candidate->name) == 0) {
                destroy(candidate);
                return known->code;
            }
        }
        candidate->next = newest;
        candidate->code = newest ? newest->code + 1 : all_events().size();
        if (replace_if(qualified_names, newest, candidate))
            return candidate->code;
    }
}

} // namespace

std::span<const Qualifier> qualifiers() {
    return known_qualifiers;
}

iogauge_status find_code(std::string_view name, unsigned& code, const char*& reason) {
    std::string_view rest = name;
    const Event* event = find_event(take_part(rest));
    if (!event)
        return IOGAUGE_UNKNOWN_EVENT;
    if (rest.empty()) {
        code = event - all_events().data();
        return IOGAUGE_OK;
    }
    auto* qualified = create<QualifiedName>();
    if (!qualified)
        return IOGAUGE_NO_MEMORY;
    qualified->request = {
        .name = qualified->name, .event = event, .glob = qualified->glob, .dataset_glob = qualified->dataset_glob};
    const bool fits = (TextBuilder(qualified->name) << event->name << rest).fits();
    reason = fits ? nullptr : "the event's name is too long; shorten its glob with *";
    while (!reason && consume(rest, ":"))
        reason = apply_qualifier(*qualified, take_part(rest));
    if (!reason && qualified->request.whole_job)
        reason = check_job_scope(qualified->request);
    if (reason) {
        destroy(qualified);
        return IOGAUGE_EXPLAINED;
    }
    code = intern(qualified);
    return IOGAUGE_OK;
}

std::optional<EventRequest> request_of(unsigned code) {
    if (code < all_events().size())
        return EventRequest{.name = all_events()[code].name, .event = &all_events()[code]};
    for (const QualifiedName* known = load(qualified_names); known; known = known->next)
        if (known->code == code)
            return known->request;
    return std::nullopt;
}

} // namespace iogauge::control
