// How the command talks to the helper processes that it forks.
#pragma once

#include <initializer_list>
#include <vector>

namespace iogauge::cli {

// Closed at exec.
class Pipe {
public:
    Pipe();
    ~Pipe();
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;

    void send(int value) const;
    // Returns `otherwise` if every writer has gone, or the time is up.
    [[nodiscard]] int receive(int otherwise, int timeout_ms = -1) const;
    // Whether a value has arrived, or every writer has gone.
    [[nodiscard]] bool is_ready(int timeout_ms) const;
    void close_writer();
    [[nodiscard]] int reader() const { return ends_[0]; }
    [[nodiscard]] int writer() const { return ends_[1]; }

private:
    int ends_[2] = {-1, -1};
};

std::vector<int> open_descriptors();

// For a background process, which must not keep the job's pipes open.
void close_all_descriptors_but(std::initializer_list<int> kept);

// Closes the pipe whose end tells a helper process to exit, and waits until the helper is gone. Call it only after
// the command has been waited for, since the status of any child that ends meanwhile is thrown away.
void dismiss_helper(int pid, Pipe& requests);

} // namespace iogauge::cli
