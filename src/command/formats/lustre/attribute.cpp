// The offsets and constants are those of the structs that the comments name, in Lustre's lustre_user.h.
#include "command/formats/lustre/attribute.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <stdexcept>

namespace iogauge::formats::lustre {
namespace {

using analysis::Component;
using State = Component::State;

constexpr uint32_t magic_v1 = 0x0bd10bd0;
constexpr uint32_t magic_v3 = 0x0bd30bd0;
constexpr uint32_t magic_specific = 0x0bd50bd0;
constexpr uint32_t magic_composite = 0x0bd60bd0;
constexpr uint32_t magic_foreign = 0x0bd70bd0;

constexpr uint32_t pattern_raid0 = 0x1;
constexpr uint32_t pattern_mdt = 0x100;
constexpr uint32_t pattern_overstriping = 0x200;
constexpr uint32_t pattern_has_hole = 0x40000000;
constexpr uint32_t pattern_released = 0x80000000;

constexpr uint32_t flag_instantiated = 0x10;
constexpr uint32_t flag_extension = 0x40;

// Stripe counts from here on ask for one or more stripes on every target.
constexpr int64_t all_targets = 0xffe0;

class Undecodable : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

[[noreturn]] void fail_as_damaged() {
    throw Undecodable("Lustre gave a layout that is cut short or damaged");
}

struct Bytes {
    std::string_view data;
    bool is_big_endian;

    [[nodiscard]] Bytes part(size_t offset, size_t size) const {
        if (offset > data.size() || size > data.size() - offset)
            fail_as_damaged();
        return {data.substr(offset, size), is_big_endian};
    }

    template <class Number>
    [[nodiscard]] Number at(size_t offset) const {
        const std::string_view stored = part(offset, sizeof(Number)).data;
        uint64_t value = 0;
        for (size_t index = 0; index < stored.size(); ++index)
            value = value << 8 | static_cast<unsigned char>(stored[is_big_endian ? index : stored.size() - 1 - index]);
        return static_cast<Number>(value);
    }
};

int64_t pattern_of(uint32_t stored) {
    if ((stored & pattern_mdt) != 0)
        return Component::mdt;
    if ((stored & pattern_raid0) == 0)
        return Component::unknown;
    return (stored & pattern_overstriping) != 0 ? Component::overstriped : Component::raid0;
}

// Each target is given by a struct lov_user_ost_data_v1.
std::vector<int64_t> decode_targets(const Bytes& bytes, size_t start, size_t count, bool has_holes) {
    constexpr size_t object_size = 24;
    std::vector<int64_t> targets;
    for (size_t stripe = 0; stripe < count; ++stripe) {
        const Bytes object = bytes.part(start + stripe * object_size, object_size);
        // A repair of the file system leaves zeroes in place of an object that was lost.
        const bool is_lost = has_holes && object.data.find_first_not_of('\0') == std::string_view::npos;
        targets.push_back(is_lost ? Component::unknown : int64_t{object.at<uint32_t>(20)});
    }
    return targets;
}

// `bytes` are a struct lov_user_md_v1, lov_user_md_v3 or lov_foreign_md.
Component decode_striping(const Bytes& bytes, Component component, bool is_instantiated) {
    const auto magic = bytes.at<uint32_t>(0);
    if (magic == magic_foreign) {
        component.pattern = Component::foreign;
        component.state = State::foreign;
        return component;
    }
    if (magic != magic_v1 && magic != magic_v3 && magic != magic_specific)
        throw Undecodable(fmt::format("the layout is of a kind that iogauge does not know (magic {:#010x})", magic));

    constexpr size_t common_size = 32;
    const std::string_view pool = bytes.part(common_size, magic == magic_v1 ? 0 : 16).data;
    const auto pattern = bytes.at<uint32_t>(4);
    const int64_t size = bytes.at<uint32_t>(24);
    const int64_t count = bytes.at<uint16_t>(28);
    component.pool = pool.substr(0, pool.find('\0'));
    component.pattern = pattern_of(pattern);
    if (is_instantiated && (pattern & pattern_released) == 0) {
        component.stripe_size = size;
        component.stripe_count = component.pattern == Component::mdt ? 0 : count;
        component.targets =
            decode_targets(bytes, common_size + pool.size(), component.stripe_count, (pattern & pattern_has_hole) != 0);
        return component;
    }

    // Until Lustre has chosen the targets, a 0 stands for the file system's default. An extension component uses the
    // field of the stripe size for something else.
    if (size != 0 && (component.flags & flag_extension) == 0)
        component.stripe_size = size;
    if (count != 0 && count < all_targets)
        component.stripe_count = count;
    component.state = (pattern & pattern_released) != 0 ? State::released
                      : count >= all_targets            ? State::uninstantiated_on_all_targets
                                                        : State::uninstantiated;
    return component;
}

// `bytes` are a struct lov_comp_md_v1, which a struct lov_comp_md_entry_v1 for each component follows.
std::vector<Component> decode_composite(const Bytes& bytes) {
    constexpr size_t header_size = 32;
    constexpr size_t entry_size = 48;
    const size_t count = bytes.at<uint16_t>(14);
    std::vector<Component> components;
    size_t claimed = header_size + count * entry_size;
    for (size_t index = 0; index < count; ++index) {
        const Bytes entry = bytes.part(header_size + index * entry_size, entry_size);
        const Bytes striping = bytes.part(entry.at<uint32_t>(24), entry.at<uint32_t>(28));
        // Components that shared their bytes could make a small attribute take much memory.
        claimed += striping.data.size();
        if (claimed > bytes.data.size())
            fail_as_damaged();
        const Component placed{.flags = entry.at<uint32_t>(4),
                               .start = entry.at<int64_t>(8),
                               .end = entry.at<int64_t>(16),
                               .mirror = entry.at<uint32_t>(0) >> 16 & 0x7fff};
        components.push_back(decode_striping(striping, placed, (placed.flags & flag_instantiated) != 0));
    }
    if (components.empty())
        fail_as_damaged();
    return components;
}

} // namespace

analysis::Layout decode_layout(std::string_view attribute) {
    // The low half of every magic number is 0x0bd0.
    const Bytes bytes{attribute, attribute.substr(0, 4).ends_with("\x0b\xd0")};
    try {
        if (bytes.at<uint32_t>(0) == magic_composite)
            return {.components = decode_composite(bytes)};
        return {.components = {decode_striping(bytes, {.flags = 0, .mirror = 0}, true)}};
    } catch (const Undecodable& error) {
        return {.why_unknown = error.what()};
    }
}

} // namespace iogauge::formats::lustre
