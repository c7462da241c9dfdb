#include "command/load/listing.hpp"

#include "core/base/text.hpp"
#include "core/recording/store.hpp"

#include <set>

namespace iogauge::analysis {
namespace {

namespace fs = std::filesystem;
using recording::Ending;
using recording::Header;

std::vector<fs::path> recording_files(const fs::path& input) {
    std::error_code error;
    if (fs::is_regular_file(input, error)) {
        recording::list_recordings(input);
        return {input};
    }
    std::vector<fs::path> files;
    for (const auto& entry : fs::directory_iterator(input, error))
        if (recording::is_recording_file(entry.path()) && !entry.path().filename().string().starts_with('.'))
            files.push_back(entry.path());
    if (error)
        throw recording::BadRecording(input, error.message());
    if (files.empty())
        throw recording::BadRecording(input, "not an iogauge recording: it holds no .iog file");
    std::sort(files.begin(), files.end());
    return files;
}

// A process can be in a pack and in its own file, or in a pack twice. The most recent copy counts.
class LatestCopies {
public:
    void add(Image copy) {
        if (copy.header.ending == Ending::exec)
            after_exec_.emplace(text_of(copy.header.host), copy.header.pid);
        const auto [known, is_new] = places_.try_emplace(key_of(copy.header), copies_.size());
        if (is_new)
            copies_.push_back(std::move(copy));
        else if (weight(copy) >= weight(copies_[known->second]))
            copies_[known->second] = std::move(copy);
    }

    [[nodiscard]] bool is_empty() const { return copies_.empty(); }
    std::vector<Image> take() { return std::move(copies_); }

    [[nodiscard]] bool has_exec_by(const Header& header) const {
        return after_exec_.contains({std::string(text_of(header.host)), header.pid});
    }

private:
    static int weight(const Image& copy) { return copy.packed_while_running ? 0 : copy.stored.size ? 2 : 1; }

    std::vector<Image> copies_;
    std::map<recording::ImageKey, size_t> places_;
    std::set<std::pair<std::string, int>> after_exec_; // host and pid
};

// A process that ends while its recording is read must not seem to have been killed. So it is asked only once whether
// it runs, and if it does not, its header is read again.
Image image_of(const recording::Listed& copy) {
    const bool is_packed = copy.stored.size.has_value();
    Image image{copy.stored, copy.header, is_packed && !copy.is_final, is_under_way(copy.header)};
    if (is_packed)
        return image;
    if (image.is_running)
        await_buffered_calls(copy.stored.file, copy.header);
    else if (copy.header.ending == Ending::unknown && text_of(copy.header.host) == own_host())
        image.header = recording::read_header(copy.stored);
    return image;
}

void list_file(const fs::path& file, LatestCopies& copies, Inventory& inventory) {
    try {
        const recording::Listing listing = recording::list_recordings(file);
        for (const recording::Listed& copy : listing.images)
            copies.add(image_of(copy));
        // What `iogauge run` has not packed yet is beside the pack. What `collect` has not is on its node.
        if (listing.is_unfinished && (!listing.job.empty() || copies.is_empty()))
            inventory.unbegun.emplace_back(
                recording::BadRecording(
                    file, "unfinished: its packing was interrupted or is under way; run `iogauge collect` on that node")
                    .what());
        if (listing.damage)
            inventory.errors.push_back(*listing.damage);
    } catch (const recording::UnbegunRecording& error) {
        inventory.unbegun.emplace_back(error.what());
    } catch (const recording::BadRecording& error) {
        if (std::error_code ignored; fs::symlink_status(file, ignored).type() != fs::file_type::not_found)
            inventory.errors.emplace_back(error.what());
    }
}

bool follows_a_listed_exec(const fs::path& file, const LatestCopies& copies) {
    try {
        return copies.has_exec_by(recording::read_header({file}));
    } catch (const recording::BadRecording&) {
        return false;
    }
}

void list_input(const fs::path& input, LatestCopies& copies, Inventory& inventory) {
    const auto is_pack = [](const fs::path& file) {
        return file.filename().string().starts_with(recording::pack_prefix);
    };
    std::set<std::string> seen;
    std::vector<fs::path> files = recording_files(input);
    // Of the files that appear meanwhile, those are needed without which an exec would seem to lead nowhere.
    const auto list_new_files = [&](bool wants_all) {
        bool has_listed = false;
        for (const fs::path& file : files) {
            if (!is_pack(file) && seen.insert(file.native()).second &&
                (wants_all || follows_a_listed_exec(file, copies))) {
                list_file(file, copies, inventory);
                has_listed = true;
            }
        }
        return has_listed;
    };
    for (bool has_listed = list_new_files(true); has_listed; has_listed = list_new_files(false))
        files = recording_files(input);
    // A file is removed only after it has been packed, so looking for the packs last misses none.
    for (const fs::path& file : files)
        if (is_pack(file))
            list_file(file, copies, inventory);
}

} // namespace

std::vector<Image> list_images(std::span<const fs::path> inputs, Inventory& inventory) {
    LatestCopies copies;
    for (const fs::path& input : inputs)
        list_input(input, copies, inventory);
    return copies.take();
}

} // namespace iogauge::analysis
