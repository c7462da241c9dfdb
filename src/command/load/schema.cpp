#include "command/load/schema.hpp"

#include "core/recording/call_sites.hpp"
#include "core/recording/mpi_trace.hpp"
#include "core/recording/schema.hpp"

#include <iterator>
#include <sstream>
#include <stdexcept>

namespace iogauge::recording {
namespace {

using Names = std::vector<std::string>;

// What a schema's text says.
class Description {
public:
    struct RecordType {
        Kind kind;
        Names words; // the full name of each, such as `transfers[0].span.start`
    };

    explicit Description(std::string_view text) {
        // A line that starts with a space continues the one before it.
        std::string joined(text);
        for (size_t at = 0; (at = joined.find("\n ", at)) != std::string::npos;)
            joined[at] = ' ';
        std::istringstream lines(joined);
        for (std::string line; std::getline(lines, line);) {
            std::istringstream words(line);
            take_line({std::istream_iterator<std::string>(words), {}});
        }
    }

    std::map<std::string, RecordType> records;
    Names mpi_functions;

private:
    // Other lines are for later releases.
    void take_line(const Names& words) {
        if (words.size() >= 2 && words[0] == "type") {
            Names names;
            for (const std::string& member : std::span(words).subspan(2))
                add_member(names, member);
            types_[words[1]] = std::move(names);
        } else if (words.size() >= 4 && words[0] == "record") {
            records[words[1]] = {static_cast<Kind>(number_in(words[2])), type_named(words[3])};
        } else if (!words.empty() && words[0] == "mpi_functions") {
            mpi_functions.assign(words.begin() + 1, words.end());
        }
    }

    // A member is written NAME[:TYPE][*COUNT].
    void add_member(Names& names, const std::string& member) const {
        constexpr size_t longest_name = 200;
        const size_t star = std::ranges::find(member, '*') - member.begin();
        const size_t colon = std::min<size_t>(std::ranges::find(member, ':') - member.begin(), star);
        const bool is_array = star < member.size();
        const size_t count = is_array ? number_in(member.substr(star + 1)) : 1;
        const Names inner = colon < star ? type_named(member.substr(colon + 1, star - colon - 1)) : Names{""};
        for (size_t index = 0; index < count; ++index) {
            const std::string name = member.substr(0, colon) + (is_array ? '[' + std::to_string(index) + ']' : "");
            for (const std::string& word : inner) {
                names.push_back(word.empty() ? name : (name + '.').append(word));
                if (names.size() * sizeof(uint64_t) > largest_payload || names.back().size() > longest_name)
                    throw std::invalid_argument("a type is too large");
            }
        }
    }

    static size_t number_in(const std::string& text) {
        if (text.empty() || text.size() > 4 || text.find_first_not_of("0123456789") != std::string::npos)
            throw std::invalid_argument("a number is malformed");
        return std::stoul(text);
    }

    [[nodiscard]] const Names& type_named(const std::string& name) const {
        const auto found = types_.find(name);
        if (found == types_.end())
            throw std::invalid_argument("a type is not defined");
        return found->second;
    }

    std::map<std::string, Names> types_{{"values", {}}};
};

constexpr size_t absent = SIZE_MAX;

std::vector<size_t> places_in(const Names& names, const Names& wanted) {
    std::map<std::string_view, size_t> places;
    for (const std::string& name : names)
        places.emplace(name, &name - names.data());
    std::vector<size_t> found;
    for (const std::string& name : wanted)
        found.push_back(places.contains(name) ? places[name] : absent);
    return found;
}

std::span<const uint64_t> payload_of(const Record& record) {
    return {reinterpret_cast<const uint64_t*>(record.payload), record.tag.words};
}

template <class T>
auto words_in(const T& value) {
    return std::bit_cast<std::array<uint64_t, sizeof(T) / sizeof(uint64_t)>>(value);
}

void append_record(std::vector<uint64_t>& words, Tag tag, std::span<const uint64_t> payload) {
    tag.words = payload.size();
    words.push_back(std::bit_cast<uint64_t>(tag));
    words.insert(words.end(), payload.begin(), payload.end());
}

} // namespace

Schema::Schema(std::string_view text) {
    static const Description own(schema_text);
    const Description stored(text);
    for (const auto& [name, type] : stored.records)
        if (const auto known = own.records.find(name); known != own.records.end())
            translations_[type.kind] = {known->second.kind, places_in(type.words, known->second.words)};
    for (const size_t place : places_in(own.mpi_functions, stored.mpi_functions))
        mpi_functions_.push_back(std::min(place, own.mpi_functions.size()));
    find_missing_counters();
    has_mappings_ = stored.records.contains("mappings");
    const auto thread = stored.records.find("thread");
    has_operations_ =
        thread != stored.records.end() && std::ranges::count(thread->second.words, "totals.unlinks.calls") != 0;
}

// A counter is missing if it comes out as 0 even from parts whose every stored word is 1.
void Schema::find_missing_counters() {
    FileCounters counters;
    for (const auto& [stored_kind, translation] : translations_) {
        std::vector<uint64_t> ones;
        for (const size_t source : translation.sources)
            ones.push_back(source != absent ? 1 : 0);
        const Tag tag{ones.size(), static_cast<uint64_t>(translation.kind), 0, 0};
        if (is_file_part(translation.kind) && !ones.empty())
            merge_part(counters, {tag, reinterpret_cast<const std::byte*>(ones.data())});
    }
    for (const Event& counter : events_of(Family::field))
        if (counter.is_listed && (counter.needs & needs_rankings) == 0 && counter.formula().of_files(counters, {}) == 0)
            missing_counters_.push_back(&counter);
}

uint32_t Schema::mpi_function(uint64_t stored_number) const {
    return stored_number < mpi_functions_.size() ? mpi_functions_[stored_number] : mpi_functions().size();
}

void Schema::translate(const Record& record, std::vector<uint64_t>& words) const {
    const auto found = translations_.find(record.tag.kind());
    if (found == translations_.end()) {
        if (record.tag.kind() <= Kind::last_fixed)
            translate_fixed(record, words);
        return;
    }
    const auto& [kind, sources] = found->second;
    const std::span<const uint64_t> stored = payload_of(record);
    Tag tag = record.tag;
    tag.kind_code = static_cast<uint64_t>(kind);
    if (sources.empty())
        return append_record(words, tag, stored);

    const size_t start = words.size();
    words.push_back(0);
    for (const size_t source : sources)
        words.push_back(source < stored.size() ? stored[source] : 0);
    // Trailing zeroes are implied. Without them, a damaged file of empty records cannot take much memory.
    while (words.size() > start + 1 && words.back() == 0)
        words.pop_back();
    tag.words = words.size() - start - 1;
    words[start] = std::bit_cast<uint64_t>(tag);
}

// These records have the same layout in every release. Only the numbers of the MPI functions in them can differ.
void Schema::translate_fixed(const Record& record, std::vector<uint64_t>& words) const {
    Tag tag = record.tag;
    if (tag.kind() == Kind::mpi_calls) {
        tag.subject = mpi_function(tag.subject);
        append_record(words, tag, payload_of(record));
    } else if (tag.kind() == Kind::mpi_thread) {
        auto thread = record.as<MpiThread>();
        if (thread.current_function != 0)
            thread.current_function = mpi_function(thread.current_function - 1) + 1;
        append_record(words, tag, words_in(thread));
    } else if (tag.kind() == Kind::site_totals) {
        auto totals = record.as<CallSiteTotals>();
        if (totals.family == StateFamily::mpi)
            totals.activity = mpi_function(totals.activity);
        append_record(words, tag, words_in(totals));
    } else if (tag.kind() == Kind::communicator) {
        auto communicator = record.as<CommunicatorRecord>();
        communicator.maker = mpi_function(communicator.maker);
        append_record(words, tag, words_in(communicator));
    } else {
        append_record(words, tag, payload_of(record));
    }
}

} // namespace iogauge::recording
