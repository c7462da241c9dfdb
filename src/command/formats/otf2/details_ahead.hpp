// A trace has a call's details on its leave event, but OTF2 needs them at the call's start. This stream reads up to
// `reach` events ahead and copies the details to the enter event.
#pragma once

#include "command/analysis/trace/trace.hpp"

#include <deque>

namespace iogauge::formats::otf2 {

class DetailsAhead : public analysis::EventStream {
public:
    static constexpr size_t reach = 16'384;

    explicit DetailsAhead(std::unique_ptr<EventStream> events) : events_(std::move(events)) {}

    const analysis::TraceEvent* next() override {
        if (!window_.empty()) {
            window_.pop_front();
            ++passed_;
        }
        while (events_ && window_.size() < reach)
            read_one();
        return window_.empty() ? nullptr : &window_.front();
    }

private:
    void read_one() {
        using Kind = analysis::TraceEvent::Kind;
        const analysis::TraceEvent* event = events_->next();
        if (!event)
            return events_.reset();
        if (event->kind == Kind::enter)
            enters_.push_back(passed_ + window_.size());
        if (event->kind == Kind::leave) {
            if (enters_.back() >= passed_) {
                analysis::TraceEvent& enter = window_[enters_.back() - passed_];
                enter.io = event->io;
                enter.collective = event->collective;
            }
            enters_.pop_back();
        }
        window_.push_back(*event);
    }

    std::unique_ptr<EventStream> events_;
    std::deque<analysis::TraceEvent> window_;
    uint64_t passed_ = 0;          // events before the window
    std::vector<uint64_t> enters_; // of the open states, counted from the stream's start
};

} // namespace iogauge::formats::otf2
