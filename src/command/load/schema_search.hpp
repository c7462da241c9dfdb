// Finds the schema that a process's header names by its checksum. Only a few of a recording's files hold the text.
#pragma once

#include "command/load/schema.hpp"
#include "command/load/stored.hpp"

namespace iogauge::recording {

// The result lasts as long as the command runs. Throws BadRecording if no file beside the process's has the text.
const Schema& schema_of(const StoredReader& reader, const Header& header);

} // namespace iogauge::recording
