// An open file that is closed with its owner. For the command only.
#pragma once

#include <unistd.h>
#include <utility>

namespace iogauge {

class Descriptor {
public:
    Descriptor() = default;
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor() { reset(-1); }

    void reset(int fd) {
        if (const int old = std::exchange(fd_, fd); old >= 0)
            close(old);
    }
    operator int() const { return fd_; }

private:
    int fd_ = -1;
};

} // namespace iogauge
