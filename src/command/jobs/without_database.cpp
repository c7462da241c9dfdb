// Stands in for the database in a build without SQLiteCpp.
#include "command/jobs/jobs.hpp"

namespace iogauge::jobs {
namespace {

[[noreturn]] void refuse() {
    throw std::runtime_error("this build has no database of jobs; install SQLiteCpp (Debian's libsqlitecpp-dev) and "
                             "build again with -Dsqlite=enabled");
}

} // namespace

bool add(const std::filesystem::path&, const Addition&) {
    refuse();
}

Overview survey(const std::filesystem::path&, const Selection&) {
    refuse();
}

} // namespace iogauge::jobs
