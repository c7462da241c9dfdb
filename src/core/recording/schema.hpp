// The description of this build's records, which lets other releases read them. See docs/internals/recording-format.md.
#pragma once

#include <cstdint>

namespace iogauge::recording {

// `schema_text`, and `schema_checksum`, its CRC-32.
#include "generated_schema.inc"

} // namespace iogauge::recording
