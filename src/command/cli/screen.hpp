// The terminal's alternate screen, on standard output. Whatever ends or suspends the process, short of SIGKILL and
// SIGSTOP, first puts the terminal back as it was. One at a time.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace iogauge::cli {

class Screen {
public:
    // Whether standard output is a terminal that can move its cursor.
    static bool is_possible();

    Screen();
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen();

    [[nodiscard]] size_t height() const;
    // The lines must be printable. Long ones are cut.
    void draw(const std::vector<std::string>& lines);

    enum class Wakening : uint8_t { deadline, redraw, quit };
    Wakening wait_until(std::chrono::steady_clock::time_point deadline);

private:
    bool reads_keys_;
};

} // namespace iogauge::cli
