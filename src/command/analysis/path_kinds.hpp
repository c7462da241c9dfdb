// What a path says of its file, and of where that lies.
#pragma once

#include "core/model/file_parts.hpp"

#include <string>

namespace iogauge::analysis {

// These two tell the files that belong to the system or to a language from a job's own.
bool is_system_file(std::string_view path);
// Returns the language's name for a file of an interpreter or of its installed packages, and null for any other.
const char* interpreter_of(std::string_view path);
// The same for a file that an interpreter could load from anywhere.
const char* language_of_module(std::string_view path);

// False for terminals, pipes, sockets, devices and the kernel's own files, where a call's time is mostly waiting.
bool is_storage(std::string_view path, FileKind kind);

// The same for a whole file system.
inline bool is_storage_mount(const std::string& point) {
    return is_storage(point + (point.ends_with('/') ? "file" : "/file"), FileKind::unknown);
}

// True for those of them where a call waits for another program or for a person.
bool waits_for_others(std::string_view path, FileKind kind);

// Takes each `..` out of an absolute path, with the name before it. Links are not known, and so not followed.
std::string without_dots(std::string_view path);
// Empty for the root, and for a name that is no path.
std::string_view folder_of(std::string_view path);

} // namespace iogauge::analysis
