// Driving the workload server.c.
#pragma once

#include "support/recorded.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {

class Server : public Running {
public:
    explicit Server(const TempDir& dir, const Words& launcher = {}, const Words& arguments = {})
        : Running(launcher + Words{built("tests/trap/server")} + arguments, {dir.path()}) {
        REQUIRE(await_output(" ready\n"));
        own_pid_ = std::stoi(out());
    }

    // Not the launcher's.
    [[nodiscard]] int own_pid() const { return own_pid_; }

    void await_served(int requests) const {
        const auto has_answered = [&] { return out().ends_with("served " + std::to_string(requests) + "\n"); };
        eventually([&] { return has_answered() || err().find("not so") != std::string::npos; });
        INFO(err());
        REQUIRE(has_answered());
    }

    void serve(const std::string& requests) {
        send(requests);
        await_served(requests_ += static_cast<int>(requests.size()));
    }

private:
    int own_pid_ = 0;
    int requests_ = 0;
};

} // namespace iogauge::test
