#include "command/formats/darshan/region_writer.hpp"

namespace iogauge::formats::darshan {
namespace {

constexpr size_t piece_size = 32768;

} // namespace

RegionWriter::RegionWriter(std::ostream& out) : out_(out), extent_{static_cast<uint64_t>(std::streamoff(out.tellp()))} {
    if (deflateInit(&stream_, Z_DEFAULT_COMPRESSION) != Z_OK)
        throw std::bad_alloc();
}

RegionWriter::~RegionWriter() {
    deflateEnd(&stream_);
}

void RegionWriter::put_bytes(std::string_view bytes) {
    waiting_ += bytes;
    if (waiting_.size() >= piece_size)
        pack(Z_NO_FLUSH);
}

void RegionWriter::put_padded(std::string text, size_t size) {
    text.resize(size - 1);
    put_bytes(text + '\0');
}

void RegionWriter::pack(int flush) {
    std::array<char, piece_size> packed{};
    stream_.next_in = reinterpret_cast<Bytef*>(waiting_.data());
    stream_.avail_in = waiting_.size();
    do {
        stream_.next_out = reinterpret_cast<Bytef*>(packed.data());
        stream_.avail_out = packed.size();
        deflate(&stream_, flush);
        out_.write(packed.data(), packed.size() - stream_.avail_out);
        extent_.length += packed.size() - stream_.avail_out;
    } while (stream_.avail_out == 0);
    waiting_.clear();
}

Extent RegionWriter::finish() {
    if (waiting_.empty() && stream_.total_in == 0)
        return {};
    pack(Z_FINISH);
    return extent_;
}

} // namespace iogauge::formats::darshan
