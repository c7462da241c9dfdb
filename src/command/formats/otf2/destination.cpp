#include "command/formats/otf2/destination.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <vector>

namespace iogauge::formats::otf2 {
namespace {

namespace fs = std::filesystem;

// Every file of an archive starts with a chunk marker and a byte-order mark. In the anchor file, a magic word follows
// them.
bool starts_as_otf2(const fs::path& file, std::string_view magic) {
    if (!fs::is_regular_file(fs::symlink_status(file)))
        return false;
    std::string start(2 + magic.size(), '\0');
    std::ifstream(file, std::ios::binary).read(start.data(), static_cast<std::streamsize>(start.size()));
    return start[0] == '\3' && (start[1] == 'B' || start[1] == '#') && start.ends_with(magic);
}

bool is_file_of_location(const fs::directory_entry& entry) {
    const fs::path extension = entry.path().extension();
    return fs::is_regular_file(entry.symlink_status()) &&
           (extension == ".evt" || extension == ".def" || extension == ".snap") &&
           entry.path().stem().string().find_first_not_of("0123456789") == std::string::npos;
}

bool is_taken(const fs::path& name) {
    return fs::exists(fs::symlink_status(name));
}

} // namespace

Destination::Destination(const fs::path& anchor)
    : anchor_(anchor), definitions_(fs::path(anchor).replace_extension(".def")),
      folder_(fs::path(anchor).replace_extension()) {
    if (anchor.extension() != ".otf2")
        throw std::runtime_error("an archive needs a name; give one with -o");
    check_replaceable();
    std::string aside = fs::absolute(anchor).parent_path() / ".iogauge-XXXXXX";
    if (!mkdtemp(aside.data()))
        throw std::runtime_error(std::strerror(errno));
    aside_ = aside;
}

Destination::~Destination() {
    std::error_code ignored;
    if (!aside_.empty())
        fs::remove_all(aside_, ignored);
}

void Destination::check_replaceable() const {
    const auto refuse = [](const fs::path& name) {
        throw std::runtime_error(fmt::format("it would replace '{}', which is no part of an OTF2 archive; choose "
                                             "another name with -o",
                                             name.string()));
    };
    const bool has_anchor = is_taken(anchor_);
    if (has_anchor && !starts_as_otf2(anchor_, "OTF2"))
        refuse(anchor_);
    if (is_taken(definitions_) && !(has_anchor && starts_as_otf2(definitions_, "")))
        refuse(definitions_);
    if (!is_taken(folder_))
        return;
    if (!fs::is_directory(fs::symlink_status(folder_)) || name() == "." || name() == "..")
        refuse(folder_);
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
        if (!has_anchor || !is_file_of_location(entry))
            refuse(has_anchor ? entry.path() : folder_);
}

void Destination::finish() {
    check_replaceable();
    // The old anchor file is moved away first and the new one is moved in last, so that an anchor never refers to a
    // mixture of two archives.
    std::vector<std::pair<fs::path, fs::path>> moves;
    const fs::path earlier = aside_ / (name() == "earlier" ? "earlier_" : "earlier");
    fs::create_directory(earlier);
    for (const fs::path& part : {anchor_, definitions_, folder_})
        if (is_taken(part))
            moves.emplace_back(part, earlier / part.filename());
    for (const fs::path& part : {folder_, definitions_, anchor_})
        moves.emplace_back(aside_ / part.filename(), part);

    for (size_t done = 0; done < moves.size(); ++done) {
        if (std::rename(moves[done].first.c_str(), moves[done].second.c_str()) == 0)
            continue;
        std::string cause = std::strerror(errno);
        while (done-- > 0) {
            if (std::rename(moves[done].second.c_str(), moves[done].first.c_str()) != 0) {
                cause += fmt::format("; the earlier archive is in '{}'", earlier.string());
                aside_.clear();
                break;
            }
        }
        throw std::runtime_error(cause);
    }
}

} // namespace iogauge::formats::otf2
