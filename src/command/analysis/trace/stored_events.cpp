#include "command/analysis/trace/stored_events.hpp"

namespace iogauge::analysis {

using recording::EventHead;
using recording::EventKind;
using recording::TracePiece;

std::vector<TracePiece> finished_pieces(const SlotRun& run, bool may_be_running, size_t most_words) {
    // Only a jump out of a signal handler leaves an event unfinished for good, so many gaps mean that the file is
    // damaged.
    constexpr size_t most_gaps = 16;
    std::vector<TracePiece> finished;
    std::vector<uint64_t> words;
    for (const TracePiece& piece : run.pieces) {
        recording::read_piece(run.image->stored, piece, words);
        const bool is_being_written = may_be_running && &piece == &run.pieces.back();
        size_t gaps = 0;
        size_t last_end = SIZE_MAX;
        for (size_t index = 0; index < words.size();) {
            const auto head = std::bit_cast<EventHead>(words[index]);
            // A zero head marks space that has not been written. In a piece that is still being written, reading stops
            // there, because the words after it may have changed during the read.
            if ((head.words == 0 && is_being_written) || index + head.words > words.size())
                break;
            if (head.words != 0 && head.kind() != EventKind::unfinished) {
                if (index != last_end && gaps++ > most_gaps)
                    break;
                if (index != last_end || finished.back().words + head.words > most_words)
                    finished.push_back({piece.offset + index * sizeof(uint64_t), 0});
                finished.back().words += head.words;
                last_end = index + head.words;
            }
            index += std::max<size_t>(head.words, 1);
        }
    }
    return finished;
}

const Membership* StoredEvent::membership() const {
    const auto found = image->communicators.find(static_cast<uint32_t>(head.subject));
    return found == image->communicators.end() ? nullptr : &found->second;
}

std::optional<Message> StoredEvent::message() const {
    const Membership* own = membership();
    const auto peer = static_cast<uint32_t>(words[2] >> 32);
    if (!own || peer >= own->peers)
        return std::nullopt;
    return Message{own->communicator, own->own_member, own->first_peer + peer, static_cast<int32_t>(words[2]),
                   words[3]};
}

bool StoredEvents::read_next_piece() {
    for (; !runs_.empty() && pieces_read_ == runs_.front().pieces.size(); runs_ = runs_.subspan(1)) {
        pieces_read_ = 0;
        earlier_runs_mpi_sends_ = sends_[0];
    }
    words_read_ = 0;
    if (runs_.empty()) {
        piece_ = std::vector<uint64_t>();
        return false;
    }
    event_.image = runs_.front().image;
    recording::read_piece(event_.image->stored, runs_.front().pieces[pieces_read_++], piece_);
    return true;
}

const StoredEvent* StoredEvents::next() {
    while (words_read_ < piece_.size() || read_next_piece()) {
        if (piece_.empty())
            continue;
        event_.head = std::bit_cast<EventHead>(piece_[words_read_]);
        const size_t length = event_.head.words;
        const size_t first = std::exchange(words_read_, words_read_ + std::max<size_t>(length, 1));
        if (length == 0 || words_read_ > piece_.size()) // the file has been replaced
            continue;
        for (size_t word = 0; word < event_.words.size(); ++word)
            event_.words[word] = word < length ? piece_[first + word] : 0;
        if (event_.image->stop != 0 && event_.time() >= event_.image->stop)
            continue;
        if (event_.kind() >= EventKind::enter && event_.kind() <= EventKind::mark && event_.is_of_mpi())
            event_.head.subject = event_.image->schema->mpi_function(event_.head.subject);
        else if (event_.kind() == EventKind::send)
            event_.ordinal = sends_[event_.is_programs_own()]++;
        else if (event_.kind() == EventKind::receive)
            event_.ordinal = receives_++;
        else if (event_.kind() == EventKind::awaited_send)
            event_.ordinal = earlier_runs_mpi_sends_ + event_.words[2];
        return &event_;
    }
    return nullptr;
}

} // namespace iogauge::analysis
