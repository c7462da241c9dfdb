// The numbers that MPE gives to states and events, and the colours that iogauge gives to them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace iogauge::formats::clog2 {

// A state with the number n starts with event 2n and ends with 2n + 1.
inline constexpr int32_t send_started_state = 250;
inline constexpr int32_t receive_completed_state = 251;
inline constexpr int32_t spilling_state = 280;
inline constexpr int32_t first_user_state = 300;

inline constexpr int32_t communicator_made_event = -10;
inline constexpr int32_t communicator_freed_event = -9;
inline constexpr int32_t first_user_event = 2 * first_user_state;
inline constexpr int32_t first_user_solo_event = 5000;

inline constexpr std::string_view all_to_all_format = "send_msg_sz/p=%d, recv_msg_sz/p=%d.";

// Empty if MPE has no such state or solo event.
std::string library_state_name(int32_t state);
std::string library_event_name(int32_t event);
std::optional<int32_t> library_state_of(std::string_view name);

// Returns an X11 colour name that depends only on `name`, so a state has the same colour in every file.
std::string_view colour_of(std::string_view name);

} // namespace iogauge::formats::clog2
