// Writes one region of a log as a zlib stream, piece by piece, in this machine's byte order.
#pragma once

#include "command/formats/darshan/region.hpp"

#include <zlib.h>

namespace iogauge::formats::darshan {

class RegionWriter {
public:
    explicit RegionWriter(std::ostream& out);
    ~RegionWriter();
    RegionWriter(const RegionWriter&) = delete;
    RegionWriter& operator=(const RegionWriter&) = delete;

    void put_bytes(std::string_view bytes);
    // Cut or padded to `size`, and ending in a NUL.
    void put_padded(std::string text, size_t size);
    template <class Value>
    void put(const Value& value) {
        put_bytes({reinterpret_cast<const char*>(&value), sizeof value});
    }
    template <class Values>
    void put_each(const Values& values) {
        for (const auto& value : values)
            put(value);
    }

    // Returns the region's place in the file. If nothing was put, it writes nothing and returns a zero extent.
    Extent finish();

private:
    void pack(int flush);

    std::ostream& out_;
    z_stream stream_{};
    std::string waiting_;
    Extent extent_;
};

} // namespace iogauge::formats::darshan
