// Counters on something inside a file, such as a dataset.
#include "command/load/reader.hpp"
#include "core/recording/store.hpp"
#include "support/process.hpp"

#include <catch2/catch.hpp>

namespace iogauge::test {

using recording::Kind;

TEST_CASE("an object's counters carry its file's name, and stay out of the file's own", "[objects]") {
    const TempDir dir;
    const auto store = std::make_unique<recording::Store>();
    REQUIRE(store->create_as(dir / "process.iog", {.pid = 1, .program = "solver"}) == 0);
    const auto add_named = [&]<class Head>(Kind kind, uint32_t number, Head head, std::string_view name) {
        auto* stored = static_cast<Head*>(store->append(kind, sizeof head + name.size() + 1, 0, number));
        *stored = head;
        name.copy(reinterpret_cast<char*>(stored + 1), name.size());
    };
    add_named(Kind::name, 1, recording::NameRecord{}, "/data/out.h5");
    add_named(Kind::object, 2, recording::ObjectRecord{.file = 1, .reserved = 0}, "/grid");
    store->append<Transfers>(Kind::write_transfers, 0, 1)->bytes = 1000;
    store->append<Transfers>(Kind::write_transfers, 0, 2)->bytes = 30;
    store->append<Transfers>(Kind::write_transfers, 0, 2)->bytes = 4;
    // The name of file 3 found no room, and that of file 4 must not be taken for it.
    add_named(Kind::name, 4, recording::NameRecord{}, "/data/other.h5");
    add_named(Kind::object, 5, recording::ObjectRecord{.file = 3, .reserved = 0}, "/mesh");
    store->append<Transfers>(Kind::write_transfers, 0, 5)->bytes = 7;
    store->close();

    Words seen;
    const auto note = [&](const recording::FileData& data) {
        seen.push_back(std::string(data.path) + " [" + std::string(data.object) + "] " +
                       std::to_string(data.counters.transfers[writing].bytes));
    };
    const recording::ProcessFile file({dir / "process.iog"});
    file.for_each_file(note);
    file.for_each_object(note);
    CHECK(seen == Words{"/data/out.h5 [] 1000", "/data/out.h5 [/grid] 34", "(other files) [/mesh] 7"});
}

} // namespace iogauge::test
