// What tlog's type numbers stand for.
#pragma once

#include "command/formats/tlog/tlog.hpp"

#include <span>

namespace iogauge::formats::tlog {

// A record's two arguments become its event's cargo in this format, unless both are 0.
inline constexpr std::string_view arguments_format = "arg1=%h arg2=%d";

struct Meaning {
    uint8_t type;
    bool is_state; // A record of `type + 1` ends the state.
    std::string_view name;
    Construct construct = Construct::none;
    bool is_numbered = false; // arg1 identifies the state or event, and is appended to the name.
};

inline constexpr std::string_view start_name = "log start";
inline constexpr std::string_view end_name = "log end";

inline constexpr Meaning classic_meanings[] = {{1, false, end_name},
                                               {2, false, start_name},
                                               {3, false, "raw", Construct::none, true},
                                               {4, false, "event", Construct::none, true},
                                               {5, true, "interval", Construct::none, true},
                                               {7, true, "function", Construct::none, true},
                                               {9, true, "omp barrier", Construct::barrier},
                                               {11, true, "omp parallel", Construct::parallel},
                                               {13, true, "omp critical", Construct::critical},
                                               {15, false, "omp loop", Construct::loop},
                                               {16, false, "omp loop chunk", Construct::loop_chunk},
                                               {17, false, "omp section", Construct::section},
                                               {18, false, "omp single", Construct::single}};

inline constexpr Meaning later_meanings[] = {
    {1, false, start_name}, {2, false, end_name},   {10, true, "task"},      {12, true, "loop"},
    {14, true, "reflect"},  {16, true, "barrier"},  {18, true, "reduction"}, {20, true, "bcast"},
    {22, true, "gmove"},    {24, true, "state 8"},  {26, true, "state 9"},   {31, false, "point 1"},
    {32, false, "point 2"}, {33, false, "point 3"}, {34, false, "point 4"},  {35, false, "point 5"},
    {36, false, "point 6"}, {37, false, "point 7"}, {38, false, "point 8"},  {39, false, "point 9"}};

inline std::span<const Meaning> meanings_of(TlogLayout layout) {
    return layout == TlogLayout::classic ? std::span<const Meaning>(classic_meanings) : later_meanings;
}

// Null if there is no such type.
inline const Meaning* meaning_of(TlogLayout layout, uint8_t type) {
    for (const Meaning& meaning : meanings_of(layout))
        if (type == meaning.type || (meaning.is_state && type == meaning.type + 1))
            return &meaning;
    return nullptr;
}

} // namespace iogauge::formats::tlog
