#include "command/load/reader.hpp"

#include "core/base/text.hpp"
#include "core/model/event.hpp"

#include <fmt/format.h>

namespace iogauge::recording {
namespace {

void take_mpi(MpiData& mpi, const Record& record) {
    const Tag tag = record.tag;
    if (tag.kind() == Kind::mpi_process) {
        // Threads that race to append it may leave an unused one.
        if (const auto process = record.as<MpiProcess>(); process.flags != 0)
            mpi.process = process;
    } else if (tag.kind() == Kind::mpi_peer) {
        add_sums(mpi.peers[tag.subject], record.as<MpiPeer>());
    } else if (tag.kind() == Kind::mpi_calls && tag.subject < mpi_functions().size()) {
        add_sums(mpi.calls[tag.subject], record.as<MpiCalls>());
    } else if (tag.kind() == Kind::mpi_thread) {
        const auto thread = record.as<MpiThread>();
        ++mpi.threads;
        add_sums(mpi.message_sizes, thread.message_sizes);
        if (thread.current_function - 1 < mpi_functions().size())
            mpi.calls_under_way.push_back(thread.current_function - 1);
    }
}

} // namespace

void read_piece(const Stored& stored, TracePiece piece, std::vector<uint64_t>& words) {
    words.resize(piece.words);
    StoredReader(stored).read(piece.offset, std::as_writable_bytes(std::span(words)));
}

ProcessFile::ProcessFile(const Stored& stored) {
    StoredReader reader(stored);
    header = reader.header();
    // What a running process appends after this is left for the next report.
    for (uint64_t offset = sizeof header; offset < header.used;) {
        const uint64_t start = offset;
        const uint64_t end = std::min(Segment::holding(offset).end(), header.used);
        std::vector<uint64_t>& words = segments_.emplace_back((end - start) / sizeof(uint64_t));
        reader.read(start, std::as_writable_bytes(std::span(words)));
        size_t kept = 0;
        while (offset < end) {
            const uint64_t* word = &words[(offset - start) / sizeof(uint64_t)];
            const auto tag = std::bit_cast<Tag>(*word);
            if (!is_well_formed(offset, tag) || offset_after(offset, tag) > end)
                throw BadRecording(reader.file(),
                                   fmt::format("damaged: no valid record at byte {}", reader.start() + offset));
            if (tag.kind() == Kind::trace) {
                trace[tag.thread].push_back({offset + sizeof tag, static_cast<uint32_t>(tag.words)});
            } else if (tag.kind() != Kind::padding) {
                std::memmove(&words[kept], word, sizeof tag + tag.payload_size());
                kept += 1 + tag.words;
            }
            offset = offset_after(offset, tag);
        }
        if (kept < words.size() / 2)
            words = std::vector(words.begin(), words.begin() + static_cast<ptrdiff_t>(kept));
        for (size_t index = 0; index < kept; index += 1 + std::bit_cast<Tag>(words[index]).words)
            take({std::bit_cast<Tag>(words[index]), reinterpret_cast<const std::byte*>(words.data() + index + 1)});
    }
    // A file's name comes before its parts, and stays so.
    std::stable_sort(file_records_.begin(), file_records_.end(),
                     [](const Record& a, const Record& b) { return a.tag.subject < b.tag.subject; });
}

void ProcessFile::take(const Record& record) {
    const Tag tag = record.tag;
    if (tag.kind() == Kind::thread || tag.kind() == Kind::mpi_calls || tag.kind() >= Kind::heat)
        other_records_[tag.kind()].push_back(record);
    if (tag.kind() == Kind::thread) {
        const bool is_program = tag.subject == static_cast<uint32_t>(Role::program);
        is_program_thread_.resize(std::max<size_t>(is_program_thread_.size(), tag.thread + 1));
        is_program_thread_[tag.thread] = is_program;
        const Totals own = record.as<ThreadRecord>().totals;
        merge(is_program ? totals : library_totals, own);
        if (is_program)
            merge(totals_by_thread[tag.thread], own);
    } else if (tag.kind() == Kind::name ||
               (is_file_part(tag.kind()) && tag.thread < is_program_thread_.size() && is_program_thread_[tag.thread])) {
        file_records_.push_back(record);
    } else if (tag.kind() == Kind::child_end) {
        child_ends.push_back(record.as<ChildEnd>());
    } else if (tag.kind() == Kind::argument) {
        arguments.emplace_back(text_of(record.characters()));
    } else if (tag.kind() == Kind::mount) {
        const std::string_view point = text_of(record.characters());
        mounts.push_back({std::string(point), std::string(text_of(record.characters(point.size() + 1)))});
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

void ProcessFile::for_each_name(const std::function<void(uint32_t number, std::string_view path)>& visit) const {
    for (const Record& record : file_records_)
        if (record.tag.kind() == Kind::name)
            visit(record.tag.subject, text_of(record.characters(sizeof(NameRecord))));
}

void ProcessFile::for_each_file(const std::function<void(FileData&)>& visit) const {
    FileData file;
    for (auto record = file_records_.begin(); record != file_records_.end();) {
        file.path = other_files;
        file.kind = FileKind::unknown;
        file.counters = {};
        file.counters.stream_offsets_unknown = (header.notes & stdio_unhooked) != 0;
        file.sizes.clear();
        file.strides.clear();
        file.mpi_sizes.clear();
        for (const uint32_t number = record->tag.subject;
             record != file_records_.end() && record->tag.subject == number; ++record) {
            const Kind kind = record->tag.kind();
            if (kind == Kind::name) {
                const auto name = record->as<NameRecord>();
                file.path = text_of(record->characters(sizeof name));
                file.kind = name.kind;
                file.counters.file_alignment = name.file_alignment != 0 ? int64_t{name.file_alignment} : -1;
                continue;
            }
            merge_part(file.counters, *record);
            if (kind == Kind::sizes || kind == Kind::strides || kind == Kind::mpi_file_sizes) {
                auto& table = kind == Kind::sizes ? file.sizes : kind == Kind::strides ? file.strides : file.mpi_sizes;
                table.insert(table.end(), record->values().begin(), record->values().end());
            }
        }
        if (file.path.empty())
            file.path = other_files;
        if (file.counters.has_posix || file.counters.has_stdio || file.counters.has_mpiio)
            visit(file);
    }
}

} // namespace iogauge::recording
