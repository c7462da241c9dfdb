#include "local_log.hpp"

#include <cerrno>
#include <cstdio>
#include <unistd.h>

namespace iogauge::mpe {

void append(std::string& batch, const clog2::Record& record) {
    char bytes[sizeof record];
    encode(record, bytes);
    batch.append(bytes, size_of(record.type));
}

std::optional<clog2::Record> take_record(std::string_view& batch) {
    const size_t size = batch.size() < clog2::Record::head_size ? 0 : size_of(clog2::decode_type(batch.data(), true));
    if (size <= clog2::Record::head_size || size > batch.size())
        return std::nullopt;
    const clog2::Record record = clog2::decode(batch.data(), true);
    batch.remove_prefix(size);
    return record;
}

void LocalLog::add(const clog2::Record& record) {
    if (batches_.empty() || batches_.back().size() + size_of(record.type) > settings_.block_size) {
        std::string batch;
        batch.reserve(settings_.block_size);
        batches_.push_back(std::move(batch));
    }
    append(batches_.back(), record);
}

void LocalLog::complain(const char* consequence) const {
    std::fprintf(stderr, "MPE: cannot write '%s': %s; %s\n", path_.c_str(), std::strerror(errno), consequence);
}

bool LocalLog::open_file() {
    char suffix[32];
    const int suffix_size = std::snprintf(suffix, sizeof suffix, "_taskID=%06d", rank_);
    path_ = std::string(settings_.spill_directory) + "/clog2_XXXXXX" + suffix;
    const int descriptor = mkstemps(path_.data(), suffix_size);
    if (descriptor >= 0) {
        ::close(descriptor);
        file_.open(path_, std::ios::in | std::ios::out | std::ios::binary);
    }
    if (!file_.is_open()) {
        complain("the log stays in memory; set MPE_TMPDIR");
        return false;
    }
    writer_.emplace(file_, clog2::Preamble{.merged = false,
                                           .block_size = settings_.block_size,
                                           .buffered_blocks = settings_.buffered_blocks,
                                           .ranks = ranks_});
    return true;
}

void LocalLog::spill() {
    cannot_spill_ = cannot_spill_ || (!writer_ && !open_file());
    if (!writer_)
        return;
    for (; !batches_.empty(); batches_.pop_front()) {
        for (std::string_view rest = batches_.front(); const auto record = take_record(rest);) {
            writer_->preamble.threads = std::max(writer_->preamble.threads, record->place.thread + 1);
            writer_->add(*record);
        }
    }
    if (!file_.flush() && !has_lost_records) {
        complain("the rest of this rank's log is lost");
        has_lost_records = true;
    }
}

void LocalLog::close(std::span<const clog2::TableEntry> table) {
    if (writer_ || !settings_.deletes_spill_file)
        spill();
    if (!writer_)
        return;
    writer_->finish(table);
    has_lost_records |= !file_;
    unread_blocks_ = (writer_->preamble.table_offset - clog2::preamble_size) / settings_.block_size;
    file_.close();
    file_.open(path_, std::ios::in | std::ios::binary);
    file_.seekg(clog2::preamble_size);
    if (settings_.deletes_spill_file)
        unlink(path_.c_str());
}

std::string LocalLog::next_batch() {
    std::string batch;
    if (unread_blocks_ != 0) {
        batch.resize(settings_.block_size);
        file_.read(batch.data(), std::ssize(batch));
        batch.resize(file_.gcount());
        has_lost_records |= !file_;
        --unread_blocks_;
    } else if (!batches_.empty()) {
        batch = std::move(batches_.front());
        batches_.pop_front();
    }
    return batch;
}

} // namespace iogauge::mpe
