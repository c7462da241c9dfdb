// A buffer for one path, since the program's stack may be too small for it.
#pragma once

#include "core/base/kernel.hpp"

#include <climits>
#include <span>

namespace iogauge::runtime {

// A short path lies in the object. For a longer one a static page serves, unless another thread or an interrupted
// call holds it.
class PathBuffer {
public:
    explicit PathBuffer(size_t size = PATH_MAX) {
        if (size > sizeof short_path_)
            text_ = exchange(page_taken, true) ? reinterpret_cast<char*>(kernel::map_zeroed(PATH_MAX)) : page;
    }
    ~PathBuffer() {
        if (text_ == page)
            store(page_taken, false);
        else if (text_ && text_ != short_path_)
            kernel::unmap(text_, PATH_MAX);
    }
    PathBuffer(const PathBuffer&) = delete;
    PathBuffer& operator=(const PathBuffer&) = delete;

    explicit operator bool() const { return text_ != nullptr; }
    [[nodiscard]] std::span<char> span() const { return {text_, text_ == short_path_ ? sizeof short_path_ : PATH_MAX}; }
    [[nodiscard]] char* text() const { return text_; }

private:
    static inline bool page_taken = false;
    static inline char page[PATH_MAX] IOGAUGE_APART;
    char short_path_[192];
    char* text_ = short_path_;
};

} // namespace iogauge::runtime
