// The table that says whose job it was.
#include "command/views/job.hpp"

#include "core/base/text.hpp"

#include <pwd.h>

namespace iogauge::report {
namespace {

using analysis::Job;
using analysis::SchedulerJob;

Cell user_of(const Job& job) {
    if (!job.scheduler.user.empty())
        return job.scheduler.user;
    // Another tool's log may come from a machine with other users.
    const passwd* account = job.user_id && job.has_chosen_level ? getpwuid(*job.user_id) : nullptr;
    return account ? std::string(account->pw_name) : job.user_id ? std::to_string(*job.user_id) : Cell();
}

Cell start_of(const Job& job) {
    if (const auto stated = parse_count(job.scheduler.start_time))
        return static_cast<double>(*stated);
    return known_if(job.start_realtime_ns > 0, static_cast<double>(job.start_realtime_ns) / ns_per_second);
}

} // namespace

Table job_table(const Job& job) {
    const auto text = [](std::string SchedulerJob::*fact) {
        return [fact](const Job& whole) { return known_if(!(whole.scheduler.*fact).empty(), whole.scheduler.*fact); };
    };
    const auto number = [](std::string SchedulerJob::*fact) {
        return [fact](const Job& whole) { return Cell(parse_count(whole.scheduler.*fact)); };
    };
    TableOf<Job> table("job",
                       "What the scheduler said of the job. A fact that differs between its processes is unknown");
    table.add("id", Type::text, "The scheduler's id", text(&SchedulerJob::id));
    table.add("name", Type::text, "Its name", text(&SchedulerJob::name));
    table.add("user", Type::text, "Its user's name, or else number", user_of);
    table.add("start_time", Type::real, "Its start, or else its first process's, in seconds since 1970", start_of);
    table.add("step", Type::id, "The job step", number(&SchedulerJob::step));
    table.add("array_id", Type::text, "The id of its job array", text(&SchedulerJob::array_id));
    table.add("array_index", Type::id, "Its index in that array", number(&SchedulerJob::array_index));
    table.add("attempt", Type::id, "How often it had been requeued", number(&SchedulerJob::attempt));
    Table described = table.from_one([&job]() -> auto& { return job; });
    described.is_object = true;
    return described;
}

} // namespace iogauge::report
