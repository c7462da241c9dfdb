#include "command/load/reader.hpp"

#include "command/load/schema_search.hpp"
#include "core/base/scheduler.hpp"
#include "core/base/text.hpp"
#include "core/model/event.hpp"

#include <set>

namespace iogauge::recording {
namespace {

void take_mpi(MpiData& mpi, const Record& record) {
    const Tag tag = record.tag;
    if (tag.kind() == Kind::mpi_process) {
        // Threads that race to append it may leave an unused one.
        if (const auto process = record.as<MpiProcess>(); process.flags != 0)
            mpi.process = process;
    } else if (tag.kind() == Kind::mpi_peer) {
        if (const auto peer = record.as<MpiPeer>(); peer.messages != 0)
            add_sums(mpi.peers[tag.subject], peer);
    } else if (tag.kind() == Kind::mpi_calls && tag.subject < mpi_functions().size()) {
        const auto calls = record.as<MpiCallsRecord>();
        add_sums(mpi.calls[tag.subject], calls.all);
        if (calls.is_paused != 0 || calls.before_reset.calls != 0)
            add_sums(mpi.left_out[tag.subject], calls.left_out());
    } else if (tag.kind() == Kind::mpi_thread) {
        const auto thread = record.as<MpiThread>();
        ++mpi.threads;
        add_sums(mpi.message_sizes, thread.message_sizes);
        if (thread.current_function - 1 < mpi_functions().size())
            mpi.calls_under_way.push_back(thread.current_function - 1);
    }
}

uint32_t subject_of(const Record& record) {
    return record.tag.subject;
}

std::vector<std::string> words_in(const Record& record) {
    std::vector<std::string> words;
    const size_t size = std::min<size_t>(record.tag.subject, record.tag.payload_size());
    for (size_t at = 0; at < size; at += words.back().size() + 1)
        words.emplace_back(text_of(record.characters().subspan(at, size - at)));
    if (size == longest_command_line)
        words.back() += "...";
    return words;
}

SchedulerJob job_in(std::vector<std::string> entries) {
    std::vector<char*> variables;
    variables.reserve(entries.size() + 1);
    for (std::string& entry : entries)
        variables.push_back(entry.data());
    variables.push_back(nullptr);
    const auto fact = [&](JobFact wanted) { return std::string(find_job_fact(variables.data(), wanted)); };
    using enum JobFact;
    // The scheduler says nothing of a job's first attempt.
    return {fact(id),      fact(name),     fact(user),        fact(start_time),
            fact(step),    fact(array_id), fact(array_index), fact(attempt).empty() ? "0" : fact(attempt),
            fact(task_pid)};
}

std::string_view path_in(const Record& name) {
    const std::string_view path = text_of(name.characters(sizeof(NameRecord)));
    return is_stand_in(path) ? other_files : path;
}

void take_name(FileData& file, const Record& record) {
    const auto name = record.as<NameRecord>();
    file.path = text_of(record.characters(sizeof name));
    if (is_stand_in(file.path)) {
        file.folder = file.path.substr(0, file.path.size() - std::strlen(other_files));
        file.path = other_files;
    }
    file.kind = name.kind;
    file.device = name.device;
    file.counters.file_alignment = name.file_alignment != 0 ? int64_t{name.file_alignment} : -1;
}

void take_calls(FileData& file, const Record& record) {
    for (const FileCalls& entry : record.as<std::array<FileCalls, FileCalls::in_record>>())
        if (entry.operation_plus_one() - 1 < io_operations.size())
            file.calls.push_back(
                {io_operations[entry.operation_plus_one() - 1], {entry.calls, entry.errors(), entry.time}});
}

void take_thread_times(FileData& file, const Record& part) {
    const Kind kind = part.tag.kind();
    ByDirection<analysis::Effort> efforts;
    if (kind == Kind::read_transfers || kind == Kind::write_transfers) {
        const auto transfers = part.as<Transfers>();
        efforts[kind == Kind::read_transfers ? reading : writing] = {transfers.time, 0, transfers.span};
    } else if (kind == Kind::stream) {
        const auto stream = part.as<StreamCounters>();
        for (const Direction direction : directions)
            efforts[direction] = {stream.transfers[direction].time, 0, stream.transfers[direction].span};
    } else {
        return;
    }
    file.threads.emplace_back(part.tag.thread, efforts);
}

// Finds which bytes of a file were read. A thread that has no ranges read from the start up to its highest offset.
class RangeGatherer {
public:
    void take(FileData& file, const Record& record) {
        const uint32_t thread = record.tag.thread;
        if (record.tag.kind() == Kind::read_ranges) {
            threads_with_ranges_.insert(thread);
            std::ranges::copy_if(record.as<ReadRanges>().ranges, std::back_inserter(file.read_ranges),
                                 [](ByteRange range) { return range.start < range.end; });
        } else if (record.tag.kind() == Kind::read_transfers) {
            highest_offsets_.emplace_back(thread, record.as<Transfers>().max_byte);
        } else if (record.tag.kind() == Kind::stream) {
            highest_offsets_.emplace_back(thread, record.as<StreamCounters>().transfers[reading].max_byte);
        }
    }

    void end_file(FileData& file) {
        for (const auto& [thread, offset] : highest_offsets_)
            if (!threads_with_ranges_.contains(thread))
                file.read_ranges.push_back({0, offset + 1});
        highest_offsets_.clear();
        threads_with_ranges_.clear();
    }

private:
    std::vector<std::pair<uint32_t, uint64_t>> highest_offsets_; // by thread
    std::set<uint32_t> threads_with_ranges_;
};

void take_part(FileData& file, const Record& part) {
    merge_part(file.counters, part);
    take_thread_times(file, part);
    if (const auto table = describe_part(part.tag.kind()).table)
        file.tables[*table].insert(file.tables[*table].end(), part.values().begin(), part.values().end());
}

} // namespace

void read_piece(const Stored& stored, TracePiece piece, std::vector<uint64_t>& words) {
    words.resize(piece.words);
    StoredReader(stored).read(piece.offset, std::as_writable_bytes(std::span(words)));
}

ProcessFile::ProcessFile(const Stored& stored) {
    StoredReader reader(stored);
    header = reader.header();
    if ((header.notes & awaits_ring) != 0)
        header.notes |= io_uring_unseen | ring_without_result;
    schema = &schema_of(reader, header);
    // Records are kept in blocks, because one growing vector would briefly need twice the memory.
    constexpr size_t block_words = 1 << 16;
    std::vector<uint64_t> block;
    const auto keep_block = [&] {
        const std::vector<uint64_t>& words = blocks_.emplace_back(block);
        for (size_t index = 0; index < words.size(); index += 1 + std::bit_cast<Tag>(words[index]).words)
            take({std::bit_cast<Tag>(words[index]), reinterpret_cast<const std::byte*>(words.data() + index + 1)});
        block.clear();
    };
    reader.for_each_record(header, [&](const Record& record, uint64_t offset) {
        if (record.tag.kind() == Kind::trace)
            trace[record.tag.thread].push_back({offset, static_cast<uint32_t>(record.tag.words)});
        else if (record.tag.kind() != Kind::schema)
            schema->translate(record, block);
        if (block.size() >= block_words)
            keep_block();
    });
    keep_block();
    // A file's name comes before its parts, and stays so.
    std::ranges::stable_sort(file_records_, {}, subject_of);
}

void ProcessFile::take(const Record& record) {
    const Tag tag = record.tag;
    if (tag.kind() == Kind::thread || tag.kind() == Kind::mpi_calls ||
        (tag.kind() >= Kind::job_span && tag.kind() <= Kind::page_faults) ||
        (tag.kind() >= Kind::thread_heat && tag.kind() <= Kind::communicator) ||
        (tag.kind() >= Kind::python_function && tag.kind() <= Kind::python_site) ||
        (tag.kind() >= Kind::device_calls && tag.kind() <= Kind::unread_variable && tag.kind() != Kind::file_calls))
        other_records_[tag.kind()].push_back(record);
    if (tag.kind() == Kind::thread) {
        const bool is_program = tag.subject == static_cast<uint32_t>(Role::program);
        is_program_thread_.resize(std::max<size_t>(is_program_thread_.size(), tag.thread + 1));
        is_program_thread_[tag.thread] = is_program;
        const Totals own = record.as<ThreadRecord>().totals;
        merge(is_program ? totals : library_totals, own);
        if (is_program)
            merge(totals_by_thread[tag.thread], own);
    } else if (tag.kind() == Kind::name || tag.kind() == Kind::object || tag.kind() == Kind::dataset_layout ||
               ((is_file_part(tag.kind()) || tag.kind() == Kind::file_calls || tag.kind() == Kind::read_ranges) &&
                tag.thread < is_program_thread_.size() && is_program_thread_[tag.thread])) {
        file_records_.push_back(record);
    } else if (tag.kind() == Kind::child_end) {
        child_ends.push_back(record.as<ChildEnd>());
    } else if (tag.kind() == Kind::argument) {
        arguments.emplace_back(text_of(record.characters()));
    } else if (tag.kind() == Kind::mount) {
        const std::string_view point = text_of(record.characters());
        mounts.push_back(
            {std::string(point), std::string(text_of(record.characters(point.size() + 1))), subject_of(record)});
    } else if (tag.kind() == Kind::process_account) {
        account = record.as<ProcessAccount>();
    } else if (tag.kind() == Kind::command_line) {
        arguments = words_in(record);
    } else if (tag.kind() == Kind::job_variables) {
        job = job_in(words_in(record));
    } else if (tag.kind() == Kind::kernel_account) {
        kernel_account = record.as<KernelAccount>();
    } else if (tag.kind() >= Kind::mpi_process && tag.kind() <= Kind::mpi_peer) {
        take_mpi(mpi ? *mpi : mpi.emplace(), record);
    }
}

std::span<const Record> ProcessFile::records_of(Kind kind) const {
    const auto found = other_records_.find(kind);
    return found == other_records_.end() ? std::span<const Record>() : found->second;
}

const Record* ProcessFile::name_record(uint32_t number) const {
    const auto name = std::ranges::lower_bound(file_records_, number, {}, subject_of);
    const bool is_found = name != file_records_.end() && name->tag.kind() == Kind::name && subject_of(*name) == number;
    return is_found ? &*name : nullptr;
}

std::string_view ProcessFile::name_of(uint32_t number) const {
    const Record* name = name_record(number);
    return name ? path_in(*name) : "";
}

std::pair<std::string_view, std::string_view> ProcessFile::object_of(uint32_t number) const {
    const auto object = std::ranges::lower_bound(file_records_, number, {}, subject_of);
    if (object == file_records_.end() || object->tag.kind() != Kind::object || subject_of(*object) != number)
        return {};
    const std::string_view path = name_of(object->as<ObjectRecord>().file);
    return {path.empty() ? other_files : path, text_of(object->characters(sizeof(ObjectRecord)))};
}

void ProcessFile::for_each_name(const std::function<void(uint32_t number, std::string_view path)>& visit) const {
    for (const Record& record : file_records_)
        if (record.tag.kind() == Kind::name)
            visit(record.tag.subject, path_in(record));
}

void ProcessFile::for_each_file(const std::function<void(FileData&)>& visit) const {
    merge_each(false, visit);
}

void ProcessFile::for_each_object(const std::function<void(FileData&)>& visit) const {
    if (std::ranges::any_of(file_records_, [](const Record& record) { return record.tag.kind() == Kind::object; }))
        merge_each(true, visit);
}

void ProcessFile::merge_each(bool objects, const std::function<void(FileData&)>& visit) const {
    FileData file;
    RangeGatherer ranges;
    file.missing_counters = schema->missing_counters();
    for (auto record = file_records_.begin(); record != file_records_.end();) {
        file.path = file.object = file.folder = {};
        file.calls.clear();
        file.threads.clear();
        file.read_ranges.clear();
        file.layout = {};
        file.kind = FileKind::unknown;
        file.device = 0;
        file.counters = {};
        file.counters.stream_offsets_unknown = (header.notes & stdio_unhooked) != 0;
        for (auto& table : file.tables)
            table.clear();
        const bool is_object = record->tag.kind() == Kind::object;
        if (is_object != objects) {
            record = std::ranges::upper_bound(record, file_records_.end(), subject_of(*record), {}, subject_of);
            continue;
        }
        file.has_layers = false;
        for (const uint32_t number = record->tag.subject;
             record != file_records_.end() && record->tag.subject == number; ++record) {
            ranges.take(file, *record);
            if (record->tag.kind() == Kind::name) {
                take_name(file, *record);
            } else if (record->tag.kind() == Kind::object) {
                file.object = text_of(record->characters(sizeof(ObjectRecord)));
                if (const Record* name = name_record(record->as<ObjectRecord>().file))
                    take_name(file, *name);
            } else if (record->tag.kind() == Kind::dataset_layout) {
                file.layout = record->as<DatasetLayout>();
            } else if (record->tag.kind() == Kind::file_calls) {
                take_calls(file, *record);
            } else if (is_file_part(record->tag.kind())) {
                take_part(file, *record);
                file.has_layers = true;
            }
        }
        ranges.end_file(file);
        if (file.path.empty())
            file.path = other_files;
        if (file.has_layers || !file.calls.empty())
            visit(file);
    }
}

} // namespace iogauge::recording
