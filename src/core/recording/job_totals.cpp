#include "core/recording/job_totals.hpp"

#include "core/base/text.hpp"
#include "core/recording/walk.hpp"

namespace iogauge::recording {

bool JobTotals::add(Store& store) {
    const uint64_t own_notes = load(store.header().notes);
    notes |= own_notes;
    ++files;
    uint64_t offset = sizeof(Header);
    return walk(store, offset, [&](const Record& record) {
        if (record.tag.kind() == Kind::thread && record.tag.subject == static_cast<uint32_t>(Role::program)) {
            const Totals thread = record.as<ThreadRecord>().totals;
            merge(totals, thread);
            activity = activity + Activity::of(0, thread, (own_notes & stdio_unhooked) == 0, {});
        } else if (record.tag.kind() == Kind::mpi_calls) {
            const auto calls = record.as<MpiCalls>();
            activity = activity + Activity{.mpi_bytes = calls.bytes, .mpi_calls = calls.calls, .mpi_time = calls.time};
        }
        return true;
    });
}

bool may_count_for_node(std::string_view file_name, std::string_view host) {
    // The last two kinds of file take the totals of processes that got none of their own.
    return file_name.ends_with(file_suffix) &&
           (file_name.starts_with(host) || file_name.starts_with("run") || file_name.starts_with("overflow@"));
}

} // namespace iogauge::recording
