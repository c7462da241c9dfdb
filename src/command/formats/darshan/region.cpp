#include "command/formats/darshan/region.hpp"

#include "command/load/gzipped.hpp"
#include "command/load/reader.hpp"

#include <bzlib.h>
#include <cstring>
#include <fmt/format.h>
#include <zlib.h>

namespace iogauge::formats::darshan {
namespace {

constexpr size_t piece_size = 32768;

} // namespace

void Storage::fail(uint64_t offset, const std::string& cause) const {
    throw recording::BadRecording(file, fmt::format("damaged Darshan log at offset {}: {}", offset, cause));
}

// One zlib or bzip2 stream.
class Region::Unpacker {
public:
    enum class State : uint8_t { going, ended, damaged };

    explicit Unpacker(Compression compression) : is_zlib_(compression == Compression::zlib) {
        if (is_zlib_ ? inflateInit(&zlib_) != Z_OK : BZ2_bzDecompressInit(&bzip2_, 0, 0) != BZ_OK)
            throw std::bad_alloc();
    }
    ~Unpacker() { is_zlib_ ? inflateEnd(&zlib_) : BZ2_bzDecompressEnd(&bzip2_); }
    Unpacker(const Unpacker&) = delete;
    Unpacker& operator=(const Unpacker&) = delete;

    // Advances `input` past the bytes consumed and `output` past the bytes produced.
    State step(std::span<char>& input, std::span<char>& output) {
        if (is_zlib_) {
            const int status = run(zlib_, input, output, [](z_stream* stream) { return inflate(stream, Z_NO_FLUSH); });
            return status == Z_STREAM_END                    ? State::ended
                   : status == Z_OK || status == Z_BUF_ERROR ? State::going
                                                             : State::damaged;
        }
        const int status = run(bzip2_, input, output, BZ2_bzDecompress);
        return status == BZ_STREAM_END ? State::ended : status == BZ_OK ? State::going : State::damaged;
    }

private:
    template <class Stream, class Function>
    static int run(Stream& stream, std::span<char>& input, std::span<char>& output, Function function) {
        stream.next_in = reinterpret_cast<decltype(stream.next_in)>(input.data());
        stream.avail_in = input.size();
        stream.next_out = reinterpret_cast<decltype(stream.next_out)>(output.data());
        stream.avail_out = output.size();
        const int status = function(&stream);
        input = input.last(stream.avail_in);
        output = output.last(stream.avail_out);
        return status;
    }

    bool is_zlib_;
    z_stream zlib_{};
    bz_stream bzip2_{};
};

Region::Region(const Storage& storage, Extent extent, std::string name)
    : storage_(storage), extent_(extent), name_(std::move(name)), file_(without_gzip(storage.file), std::ios::binary),
      input_(piece_size), output_(piece_size) {
    if (!file_)
        throw recording::BadRecording(storage.file, std::strerror(errno));
    file_.seekg(static_cast<std::streamoff>(std::min(extent.offset, storage.size)));
}

Region::~Region() = default;

void Region::fail(const std::string& cause) const {
    if (storage_.compression == Compression::none)
        storage_.fail(extent_.offset + record_start_, fmt::format("in the {}, {}", name_, cause));
    storage_.fail(extent_.offset, fmt::format("at byte {} of the unpacked {}, {}", record_start_, name_, cause));
}

void Region::fail_in_stored(const std::string& cause) const {
    storage_.fail(extent_.offset + loaded_ - waiting_.size(), fmt::format("the {} {}", name_, cause));
}

void Region::load() {
    file_.read(input_.data(), static_cast<std::streamsize>(std::min<uint64_t>(piece_size, extent_.length - loaded_)));
    waiting_ = std::span(input_).first(file_.gcount());
    loaded_ += waiting_.size();
    if (waiting_.empty())
        storage_.fail(storage_.size, fmt::format("the file ends, but the header gives the {} {} bytes from offset {}",
                                                 name_, extent_.length, extent_.offset));
}

void Region::unpack() {
    if (!unpacker_)
        unpacker_ = std::make_unique<Unpacker>(storage_.compression);
    const bool had_input = !waiting_.empty();
    std::span<char> output = output_;
    const Unpacker::State state = unpacker_->step(waiting_, output);
    ready_ = std::span(output_).first(output_.size() - output.size());
    if (state == Unpacker::State::damaged)
        fail_in_stored("cannot be unpacked");
    if (state == Unpacker::State::ended)
        unpacker_.reset();
    else if (!had_input && ready_.empty())
        fail_in_stored("ends inside a compressed stream");
    if (unpacked_ + ready_.size() > free_bytes + most_growth * std::min(extent_.length, storage_.size))
        fail_in_stored(fmt::format("unpacks to more than the limit of {} MiB plus {} times its stored size",
                                   free_bytes >> 20, most_growth));
}

bool Region::at_end() {
    while (ready_.empty()) {
        if (waiting_.empty() && loaded_ < extent_.length)
            load();
        if (waiting_.empty() && !unpacker_)
            return true;
        if (storage_.compression == Compression::none)
            ready_ = std::exchange(waiting_, {});
        else
            unpack();
        unpacked_ += ready_.size();
    }
    return false;
}

std::string Region::up_to(size_t size) {
    std::string taken;
    while (taken.size() < size && !at_end()) {
        const size_t count = std::min(size - taken.size(), ready_.size());
        taken.append(ready_.data(), count);
        ready_ = ready_.subspan(count);
    }
    return taken;
}

std::string Region::bytes(size_t size) {
    std::string taken = up_to(size);
    if (taken.size() < size)
        fail("a record is cut short");
    return taken;
}

std::string Region::until_nul(size_t longest) {
    for (std::string text;;) {
        if (at_end())
            fail("a name has no end");
        const size_t count = strnlen(ready_.data(), ready_.size());
        text.append(ready_.data(), count);
        if (text.size() > longest)
            fail(fmt::format("a name is longer than the limit of {} bytes", longest));
        const bool is_whole = count < ready_.size();
        ready_ = ready_.subspan(count + is_whole);
        if (is_whole)
            return text;
    }
}

template <class Number>
Number Region::number() {
    std::array<char, sizeof(Number)> stored{};
    if (ready_.size() >= stored.size()) {
        std::memcpy(stored.data(), ready_.data(), stored.size());
        ready_ = ready_.subspan(stored.size());
    } else {
        bytes(stored.size()).copy(stored.data(), stored.size());
    }
    if (storage_.swapped)
        std::reverse(stored.begin(), stored.end());
    return std::bit_cast<Number>(stored);
}

uint64_t Region::word() {
    return number<uint64_t>();
}

uint32_t Region::half_word() {
    return number<uint32_t>();
}

} // namespace iogauge::formats::darshan
