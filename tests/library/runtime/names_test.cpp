#include "library/runtime/file_table.hpp"

#include <catch2/catch.hpp>
#include <memory>
#include <thread>

using namespace iogauge;

TEST_CASE("threads that race for the same new names get one file for each", "[names]") {
    constexpr size_t name_count = 100'000;
    const auto path_of = [](size_t number) { return "/data/" + std::to_string(number); };
    const auto store = std::make_unique<recording::Store>();
    REQUIRE(store->create_anonymous({}) == 0);
    Arena arena;
    runtime::FileTable table;
    table.reset(*store, arena, UINT32_MAX, 1);

    std::array<std::vector<const runtime::File*>, 4> found;
    {
        std::vector<std::jthread> threads;
        threads.reserve(found.size());
        for (auto& files : found)
            threads.emplace_back([&] {
                for (size_t number = 0; number < name_count; ++number)
                    files.push_back(table.intern(nullptr, path_of(number).c_str(), runtime::NameUse::file));
            });
    }

    size_t wrong = 0;
    for (size_t number = 0; number < name_count; ++number) {
        const runtime::File* file = table.find(nullptr, path_of(number).c_str());
        const auto agrees = [&](const auto& files) { return files[number] == file; };
        wrong += file && file->path() == path_of(number) && std::ranges::all_of(found, agrees) ? 0 : 1;
    }
    CHECK(wrong == 0);
    CHECK(table.find(nullptr, path_of(name_count).c_str()) == nullptr);
    arena.release();
    store->close();
}
