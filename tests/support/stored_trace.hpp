#pragma once

#include "command/analysis/trace/trace.hpp"

namespace iogauge::analysis {

// A trace that is held entirely in memory. The code that fills `events` must follow the rules stated at EventStream.
class StoredTrace : public Trace {
public:
    std::vector<std::vector<TraceEvent>> events; // by location

    [[nodiscard]] std::unique_ptr<EventStream> events_of(size_t location) const override {
        return std::make_unique<Stream>(events.at(location));
    }

private:
    class Stream : public EventStream {
    public:
        explicit Stream(const std::vector<TraceEvent>& events) : events_(events) {}
        const TraceEvent* next() override { return done_ < events_.size() ? &events_[done_++] : nullptr; }

    private:
        const std::vector<TraceEvent>& events_;
        size_t done_ = 0;
    };
};

} // namespace iogauge::analysis
