#include "command/load/schema_search.hpp"

#include "command/load/fixed_schema.hpp"
#include "core/base/text.hpp"
#include "core/recording/schema.hpp"

#include <mutex>
#include <zlib.h>

namespace iogauge::recording {
namespace {

namespace fs = std::filesystem;

std::optional<Schema> schema_in(const Stored& stored, uint32_t checksum) {
    const StoredReader reader(stored);
    std::string text;
    reader.for_each_record(reader.header(), [&](const Record& record, uint64_t) {
        if (record.tag.kind() == Kind::schema)
            text += text_of(record.characters());
    });
    if (crc32_z(0, reinterpret_cast<const Bytef*>(text.data()), text.size()) != checksum)
        return std::nullopt;
    return Schema(text);
}

std::optional<Schema> search_file(const fs::path& file, uint32_t checksum) {
    try {
        for (const Listed& image : list_recordings(file).images)
            if (image.header.schema == checksum && image.header.holds_schema != 0)
                if (auto schema = schema_in(image.stored, checksum))
                    return schema;
    } catch (const BadRecording&) {          // The damage is reported when that file is read for its counters.
    } catch (const std::invalid_argument&) { // Another file may have a sound copy.
    }
    return std::nullopt;
}

std::optional<Schema> search_from(const fs::path& file, uint32_t checksum) {
    if (auto schema = search_file(file, checksum))
        return schema;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(fs::absolute(file).parent_path(), ignored))
        if (is_recording_file(entry.path()))
            if (auto schema = search_file(entry.path(), checksum))
                return schema;
    return std::nullopt;
}

} // namespace

const Schema& schema_of(const StoredReader& reader, const Header& header) {
    if (header.version < first_version_with_schema) {
        static const Schema fixed(fixed_schema_text);
        return fixed;
    }
    if (header.schema == schema_checksum) {
        static const Schema own(schema_text);
        return own;
    }
    // A failed search is remembered too, or each of a directory's files would search all the others.
    static std::map<std::pair<fs::path, uint32_t>, std::optional<Schema>> searched;
    static std::mutex searching;
    const std::lock_guard lock(searching);
    const auto [place, is_new] = searched.try_emplace({reader.file().parent_path(), header.schema});
    std::optional<Schema>& schema = place->second;
    if (is_new || (!schema && header.holds_schema != 0))
        schema = search_from(reader.file(), header.schema);
    if (!schema)
        reader.fail("another release wrote it, and the file that describes its records is missing or damaged; keep a "
                    "recording's files together, or use that release");
    return *schema;
}

} // namespace iogauge::recording
