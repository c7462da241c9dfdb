// Reads one region of a log, unpacking it piece by piece.
#pragma once

#include "command/formats/darshan/layout.hpp"

#include <filesystem>
#include <fstream>
#include <memory>
#include <vector>

namespace iogauge::formats::darshan {

struct Extent {
    uint64_t offset = 0;
    uint64_t length = 0;
};

struct Storage {
    std::filesystem::path file;
    uint64_t size = 0;
    Compression compression = Compression::none;
    bool swapped = false; // it has the other byte order

    [[noreturn]] void fail(uint64_t offset, const std::string& cause) const;
};

// Every method throws recording::BadRecording at damage.
class Region {
public:
    // A region may unpack to at most `free_bytes` plus `most_growth` times its stored length. Real logs stay far below
    // this limit.
    static constexpr uint64_t free_bytes = uint64_t{32} << 20;
    static constexpr uint64_t most_growth = 256;

    Region(const Storage& storage, Extent extent, std::string name);
    ~Region();

    bool at_end();
    // Returns `size` bytes, or fewer if the region ends first.
    std::string up_to(size_t size);
    std::string bytes(size_t size);
    std::string until_nul(size_t longest);
    uint64_t word();
    uint32_t half_word();
    int64_t integer() { return static_cast<int64_t>(word()); }
    double real() { return std::bit_cast<double>(word()); }

    // Marks the current position as the one that `fail` reports.
    void begin_record() { record_start_ = unpacked_ - ready_.size(); }
    [[noreturn]] void fail(const std::string& cause) const;

private:
    class Unpacker;

    template <class Number>
    Number number();
    void load();
    void unpack();
    [[noreturn]] void fail_in_stored(const std::string& cause) const;

    const Storage& storage_;
    Extent extent_;
    std::string name_;
    std::ifstream file_;
    std::unique_ptr<Unpacker> unpacker_; // null between streams
    std::vector<char> input_;
    std::vector<char> output_;
    std::span<char> waiting_; // in `input_`
    std::span<char> ready_;
    uint64_t loaded_ = 0;
    uint64_t unpacked_ = 0;
    uint64_t record_start_ = 0;
};

} // namespace iogauge::formats::darshan
