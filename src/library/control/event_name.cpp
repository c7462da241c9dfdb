#include "library/control/event_name.hpp"

#include "core/base/text.hpp"
#include "library/control/heap.hpp"

#include <climits>

namespace iogauge::control {
namespace {

constexpr Qualifier known_qualifiers[] = {
    {"scope=process", "Count every thread of the process, not only the one that starts the set", false},
    {"path=*", "Count only the files that match this glob, whenever they are opened; %XX stands for a byte", true},
    {"pid=0", "Count the whole process with this id; 0 is the calling one", false},
    {"window=0", "Make PAPI_start count for this many milliseconds and keep the result; 0 does not wait", false},
};

struct QualifiedName {
    EventRequest request;
    unsigned code = 0;
    QualifiedName* next = nullptr;
    char name[1000] = {};
    char glob[sizeof name] = {};
};
constinit QualifiedName* qualified_names = nullptr;

int hex_value(char digit) {
    const size_t at = std::string_view("0123456789abcdef0123456789ABCDEF").find(digit);
    return at == std::string_view::npos ? -1 : static_cast<int>(at % 16);
}

bool decode_glob(std::string_view text, char* out) {
    // The high-level API passes this suffix on when it follows another '='. Taken as part of a path, it would match
    // nothing and count 0.
    if (text.empty() || text.ends_with("=instant") || text.ends_with("=delta"))
        return false;
    for (size_t at = 0; at < text.size(); ++at) {
        int byte = static_cast<unsigned char>(text[at]);
        if (byte == '%') {
            if (at + 2 >= text.size() || hex_value(text[at + 1]) < 0 || hex_value(text[at + 2]) < 0)
                return false;
            byte = 16 * hex_value(text[at + 1]) + hex_value(text[at + 2]);
            at += 2;
        } else if (byte < ' ' || byte > '~') {
            return false;
        }
        if (byte == 0)
            return false;
        *out++ = static_cast<char>(byte);
    }
    return true;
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

bool apply_qualifier(QualifiedName& name, std::string_view qualifier) {
    EventRequest& request = name.request;
    if (const auto scope = value_for(qualifier, "scope")) {
        request.whole_process |= *scope == "process";
        return *scope == "process" || *scope == "thread";
    }
    if (const auto glob = value_for(qualifier, "path"))
        return (request.event->needs & needs_files) != 0 && name.glob[0] == '\0' && decode_glob(*glob, name.glob);
    const auto pid = value_for(qualifier, "pid");
    const auto window = value_for(qualifier, "window");
    const auto number = parse_count(pid ? *pid : window.value_or(""));
    if (!number || *number > INT_MAX)
        return false;
    if (pid) {
        request.pid = static_cast<int>(*number);
        request.whole_process = true;
    } else {
        request.window_ms = static_cast<uint32_t>(*number);
    }
    return true;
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

iogauge_status find_code(std::string_view name, unsigned& code) {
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
    qualified->request = {.name = qualified->name, .event = event, .glob = qualified->glob};
    bool valid = (TextBuilder(qualified->name) << event->name << rest).fits();
    while (valid && consume(rest, ":"))
        valid = apply_qualifier(*qualified, take_part(rest));
    if (!valid) {
        destroy(qualified);
        return IOGAUGE_BAD_QUALIFIER;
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
