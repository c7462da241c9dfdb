#include "command/formats/clog2/block_writer.hpp"

#include "command/formats/clog2/mpe_ids.hpp"

namespace iogauge::formats::clog2 {

BlockWriter::BlockWriter(std::ostream& out, const Preamble& first)
    : preamble(first), out_(out), start_(out.tellp()), block_(first.block_size, '\0') {
    write_preamble();
}

void BlockWriter::write_preamble() {
    constexpr uint64_t gibibyte = uint64_t{1} << 30;
    using std::to_string;
    const std::pair<std::string_view, std::string> fields[] = {
        {"is_big_endian=", "TRUE "},                           // clog2_print needs the space
        {"is_finalzed=", preamble.merged ? "TRUE " : "FALSE"}, // as MPE spells it
        {"block_size=", to_string(preamble.block_size)},
        {"num_buffered_blocks=", to_string(preamble.buffered_blocks)},
        {"max_comm_world_size=", to_string(preamble.ranks)},
        {"max_thread_count=", to_string(preamble.threads)},
        {"known_eventID_start=", "0"},
        {"user_eventID_start=", to_string(first_user_event)},
        {"known_solo_eventID_start=", to_string(communicator_made_event)},
        {"user_solo_eventID_start=", to_string(first_user_solo_event)},
        {"known_stateID_count=", to_string(preamble.library_states)},
        {"user_stateID_count=", to_string(preamble.user_states)},
        {"known_solo_eventID_count=", to_string(preamble.library_solo_events)},
        {"user_solo_eventID_count=", to_string(preamble.user_solo_events)},
        {"commtable_fptr=", to_string(preamble.table_offset / gibibyte) + '\0' + to_string(gibibyte) + '\0' +
                                to_string(preamble.table_offset % gibibyte)}};
    std::string text = std::string(version) + '\0';
    for (const auto& [title, value] : fields)
        text += std::string(title) + '\0' + value + '\0';
    text.resize(preamble_size);
    out_ << text;
}

void BlockWriter::add(const Record& record) {
    const size_t size = size_of(record.type);
    if (used_ + size + Record::head_size >= block_.size())
        end_block({record.time, {}, Type::end_block});
    encode(record, &block_[used_]);
    used_ += size;
}

void BlockWriter::end_block(const Record& last) {
    std::fill(block_.begin() + static_cast<ptrdiff_t>(used_), block_.end(), '\0');
    encode(last, &block_[used_]);
    out_ << block_;
    used_ = 0;
    ++blocks_;
}

void BlockWriter::finish(std::span<const TableEntry> table) {
    constexpr double time_of_the_end = 1e8;
    end_block({time_of_the_end, {}, Type::end_log});
    for (int shift = 24; shift >= 0; shift -= 8)
        out_.put(static_cast<char>(table.size() >> shift));
    for (const TableEntry& entry : table) {
        char bytes[sizeof entry];
        encode(entry, bytes);
        out_.write(bytes, sizeof bytes);
    }
    const std::streampos end = out_.tellp();
    preamble.table_offset = preamble_size + blocks_ * block_.size();
    out_.seekp(start_);
    write_preamble();
    out_.seekp(end).flush();
}

} // namespace iogauge::formats::clog2
