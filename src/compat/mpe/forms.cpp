// Implements MPE's C and Fortran calls that are variants of those in log.cpp, and the packing of cargo.
#include "command/formats/clog2/cargo.hpp"
#include "log.hpp"

#include <bit>

using namespace iogauge::mpe;
using clog2::MessageEnd;

int MPE_Describe_state(int start, int final, const char* name, const char* color) {
    return MPE_Describe_info_state(start, final, name, color, nullptr);
}

// The communicator is ignored, because a definition applies to every communicator.
int MPE_Describe_comm_state(MPI_Comm, int start, int final, const char* name, const char* color, const char* format) {
    return MPE_Describe_info_state(start, final, name, color, format);
}

int MPE_Describe_event(int event, const char* name, const char* color) {
    return MPE_Describe_info_event(event, name, color, nullptr);
}

int MPE_Describe_comm_event(MPI_Comm, int event, const char* name, const char* color, const char* format) {
    return MPE_Describe_info_event(event, name, color, format);
}

int MPE_Log_comm_event(MPI_Comm comm, int event, const char* bytes) {
    return log_event(place_in(comm), event, bytes);
}

int MPE_Log_event(int event, int, const char* bytes) {
    return MPE_Log_comm_event(MPI_COMM_WORLD, event, bytes);
}

int MPE_Log_bare_event(int event) {
    return MPE_Log_event(event, 0, nullptr);
}

int MPE_Log_info_event(int event, const char* bytes) {
    constexpr MPE_LOG_BYTES zeroes{};
    return MPE_Log_event(event, 0, bytes ? bytes : zeroes);
}

int MPE_Log_comm_send(MPI_Comm comm, int receiver, int tag, int size) {
    return log_message(place_in(comm), MessageEnd::send, receiver, tag, size);
}

int MPE_Log_comm_receive(MPI_Comm comm, int sender, int tag, int size) {
    return log_message(place_in(comm), MessageEnd::receive, sender, tag, size);
}

int MPE_Log_send(int receiver, int tag, int size) {
    return MPE_Log_comm_send(MPI_COMM_WORLD, receiver, tag, size);
}

int MPE_Log_receive(int sender, int tag, int size) {
    return MPE_Log_comm_receive(MPI_COMM_WORLD, sender, tag, size);
}

int MPE_Log_pack(MPE_LOG_BYTES bytes, int* position, char token, int count, const void* values) {
    const auto width = static_cast<int64_t>(clog2::token_size(token));
    const int64_t size = token == 's' ? width + count : width * count;
    if (width == 0 || count < 0 || *position < 0 || *position + size > MPE_LOG_BYTESIZE)
        return MPE_LOG_PACK_FAIL;
    char* out = bytes + *position;
    const auto* in = static_cast<const char*>(values);
    if (token == 's') {
        out[0] = 0;
        out[1] = static_cast<char>(count);
        std::copy_n(in, count, out + width);
    } else {
        std::copy_n(in, size, out);
        for (int64_t at = 0; at < size && std::endian::native == std::endian::little; at += width)
            std::reverse(out + at, out + at + width);
    }
    *position += static_cast<int>(size);
    return MPE_LOG_OK;
}

namespace {

// Compilers pass a string's length in 32 or in 64 bits; the lower 32 are right for both.
using Length = int;

std::string trimmed(const char* text, Length length) {
    const std::string_view padded(text, std::max(length, 0));
    return std::string(padded.substr(0, padded.find_last_not_of(' ') + 1));
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

int mpe_init_log_() {
    return MPE_Init_log();
}
int mpe_log_sync_clocks_() {
    return MPE_Log_sync_clocks();
}
int mpe_finish_log_(const char* name, Length length) {
    return MPE_Finish_log(trimmed(name, length).c_str());
}
int mpe_initialized_logging_() {
    return MPE_Initialized_logging();
}
int mpe_start_log_() {
    return MPE_Start_log();
}
int mpe_stop_log_() {
    return MPE_Stop_log();
}
int mpe_log_get_state_eventids_(int* start, int* final) {
    return MPE_Log_get_state_eventIDs(start, final);
}
int mpe_log_get_solo_eventid_(int* event) {
    return MPE_Log_get_solo_eventID(event);
}
int mpe_log_get_event_number_() {
    return MPE_Log_get_event_number();
}
int mpe_describe_info_state_(const int* start, const int* final, const char* name, const char* color,
                             const char* format, Length name_length, Length color_length, Length format_length) {
    return MPE_Describe_info_state(*start, *final, trimmed(name, name_length).c_str(),
                                   trimmed(color, color_length).c_str(), trimmed(format, format_length).c_str());
}
int mpe_describe_state_(const int* start, const int* final, const char* name, const char* color, Length name_length,
                        Length color_length) {
    return mpe_describe_info_state_(start, final, name, color, "", name_length, color_length, 0);
}
int mpe_describe_info_event_(const int* event, const char* name, const char* color, const char* format,
                             Length name_length, Length color_length, Length format_length) {
    return MPE_Describe_info_event(*event, trimmed(name, name_length).c_str(), trimmed(color, color_length).c_str(),
                                   trimmed(format, format_length).c_str());
}
int mpe_describe_event_(const int* event, const char* name, const char* color, Length name_length,
                        Length color_length) {
    return mpe_describe_info_event_(event, name, color, "", name_length, color_length, 0);
}
int mpe_log_pack_(char* bytes, int* position, const char* token, const int* count, const void* values) {
    return MPE_Log_pack(bytes, position, *token, *count, values);
}
int mpe_log_event_(const int* event, const int*, const char* bytes, Length length) {
    const bool is_blank = length <= 0 || (length == 1 && bytes[0] == ' ');
    return is_blank ? MPE_Log_bare_event(*event) : MPE_Log_info_event(*event, bytes);
}
int mpe_log_bare_event_(const int* event) {
    return MPE_Log_bare_event(*event);
}
int mpe_log_info_event_(const int* event, const char* bytes) {
    return MPE_Log_info_event(*event, bytes);
}
int mpe_log_send_(const int* receiver, const int* tag, const int* size) {
    return MPE_Log_send(*receiver, *tag, *size);
}
int mpe_log_receive_(const int* sender, const int* tag, const int* size) {
    return MPE_Log_receive(*sender, *tag, *size);
}

} // extern "C"
#pragma GCC visibility pop
