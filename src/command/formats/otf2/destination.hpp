// An archive is written in a temporary folder. Its anchor file, definitions and folder are moved to their final names
// only when it is complete.
#pragma once

#include <filesystem>

namespace iogauge::formats::otf2 {

class Destination {
public:
    // Throws if one of the names is taken by anything but an archive.
    explicit Destination(const std::filesystem::path& anchor);
    Destination(const Destination&) = delete;
    Destination& operator=(const Destination&) = delete;
    ~Destination();

    [[nodiscard]] const std::filesystem::path& folder_aside() const { return aside_; }
    [[nodiscard]] std::string name() const { return folder_.filename(); }
    void finish();

private:
    void check_replaceable() const;

    std::filesystem::path anchor_;
    std::filesystem::path definitions_;
    std::filesystem::path folder_;
    std::filesystem::path aside_;
};

} // namespace iogauge::formats::otf2
