// The files in which a recording keeps what Lustre said when the job ended. docs/internals/recording-format.md
// describes them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace iogauge::formats::lustre {

// One look at one file. Moments are in nanoseconds since 1970.
struct Reading {
    enum class Outcome : uint32_t {
        answered,
        failed,      // `error` says why.
        other_file,  // The name now leads to another device, or to something that is not a regular file.
        files_unread // This reading is of no file. It says that there were more files than were looked at.
    };

    struct Facts {
        Outcome outcome = Outcome::answered;
        int32_t error = 0;
        int64_t read_at = 0;
        int64_t first_use = INT64_MAX; // by the processes for which the reading was made
        int64_t last_use = 0;
        int64_t created = 0; // It is 0 if Lustre does not say.
        int64_t changed = 0;
    };

    Facts facts = {};
    std::string path = {};
    std::string attribute = {};
};

// Adds to the host's file in the recording's directory. Throws if that fails.
void append_readings(const std::filesystem::path& directory, std::string_view host,
                     const std::vector<Reading>& readings);

// Visits the readings of all hosts. Returns a message for each file that is damaged, or that cannot be read.
std::vector<std::string> for_each_reading(const std::filesystem::path& directory,
                                          const std::function<void(Reading)>& visit);

} // namespace iogauge::formats::lustre
