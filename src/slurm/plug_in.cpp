// A SPANK plug-in for Slurm. It preloads the library into every task, and collects each job in its epilog. It never
// fails, since that would fail the job or drain the node.
#include "command/load/descriptor.hpp"
#include "core/base/slurm_files.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <vector>

extern "C" {
#include <slurm/spank.h>

// SPANK_PLUGIN defines these for C, where constants are visible outside their file.
extern const char plugin_name[], plugin_type[];
extern const unsigned int plugin_version, spank_plugin_version;
SPANK_PLUGIN(iogauge, 1)
}

namespace iogauge::slurm {
namespace {

namespace fs = std::filesystem;

// The words of the plug-in's line in plugstack.conf.
struct Settings {
    std::map<std::string, std::string> values{{"archive", ""},
                                              {"group", ""},
                                              {"timeout", ""},
                                              {"local", default_parent},
                                              {"exclude", IOGAUGE_EXCLUDED_PROGRAMS}};

    explicit Settings(std::span<char*> words) {
        for (const std::string word : words) {
            const size_t end = word.find('=');
            if (end == std::string::npos || !values.contains(word.substr(0, end)))
                throw std::runtime_error("plugstack.conf: unknown setting '" + word + "'");
            values[word.substr(0, end)] = word.substr(end + 1);
        }
        if (!values["archive"].starts_with('/') || !values["local"].starts_with('/'))
            throw std::runtime_error("plugstack.conf: archive= is needed, and it and local= must be absolute paths");
    }

    [[nodiscard]] const std::string& operator[](const char* name) const { return values.at(name); }
};

void check(bool succeeded, const std::string& what) {
    if (!succeeded)
        throw std::system_error(errno, std::generic_category(), what);
}

template <class Value>
Value item_of(spank_t spank, spank_item_t item) {
    Value value{};
    if (spank_get_item(spank, item, &value) != ESPANK_SUCCESS)
        throw std::runtime_error("Slurm does not tell of the job");
    return value;
}

fs::path own_directory() {
    Dl_info own{};
    dladdr(plugin_name, &own);
    return fs::canonical(own.dli_fname).parent_path();
}

fs::path directory_of_job(spank_t spank, const Settings& settings, const char* prefix) {
    return fs::path(settings["local"]) / (prefix + std::to_string(item_of<uint32_t>(spank, S_JOB_ID)));
}

// This runs as root, and then nobody else may be able to put a link in the parent.
void make_directory_of_job(spank_t spank, const Settings& settings) {
    const fs::path directory = directory_of_job(spank, settings, running_prefix);
    const fs::path parent = directory.parent_path();
    if (mkdir(parent.c_str(), 0755) == 0)
        chmod(parent.c_str(), 0755);
    struct stat status {};
    check(lstat(parent.c_str(), &status) == 0, "cannot create " + parent.string());
    if (status.st_uid != 0 || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        throw std::runtime_error(parent.string() + " must be a directory that only root can write");
    check((mkdir(directory.c_str(), S_IRWXU) == 0 || errno == EEXIST) &&
              lchown(directory.c_str(), item_of<uid_t>(spank, S_JOB_UID), item_of<gid_t>(spank, S_JOB_GID)) == 0,
          "cannot create " + directory.string());
}

std::string variable_of_task(spank_t spank, const char* name) {
    std::vector<char> value(1 << 17); // The kernel passes no longer one to a program.
    return spank_getenv(spank, name, value.data(), static_cast<int>(value.size())) == ESPANK_SUCCESS ? value.data()
                                                                                                     : "";
}

// A step inherits the variable from the job's script, and a job from the one that has submitted it.
void add_to_list(spank_t spank, const char* name, const std::string& entry, char separator) {
    const std::string old = variable_of_task(spank, name);
    if (old.find(entry) == std::string::npos)
        spank_setenv(spank, name, (old.empty() ? entry : entry + separator + old).c_str(), 1);
}

void prepare_task(spank_t spank, const Settings& settings) {
    const fs::path local = directory_of_job(spank, settings, running_prefix);
    // Without the directory, root has already said why in the node's log.
    if (std::error_code ignored; !fs::is_directory(local, ignored))
        return;
    const std::string libraries = own_directory();
    add_to_list(spank, "LD_PRELOAD", libraries + "/libiogauge.so" IOGAUGE_PLATFORM, ':');
    add_to_list(spank, "APPTAINER_BIND", libraries + ":" + libraries + ":ro," + settings["local"], ',');
    spank_setenv(spank, "IOGAUGE_LOCAL_DIR", local.c_str(), 1);
    spank_setenv(spank, "IOGAUGE_EXCLUDE", settings["exclude"].c_str(), 0);
}

void note_task_end(spank_t spank, const Settings& settings) {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    const TaskEnd end{getpid(), item_of<int>(spank, S_TASK_EXIT_STATUS), now.tv_sec * 1'000'000'000 + now.tv_nsec};
    const fs::path name = directory_of_job(spank, settings, running_prefix) /
                          (task_end_prefix + std::to_string(item_of<pid_t>(spank, S_TASK_PID)));
    // The directory is the user's, so only a new file is written, and never one behind a link.
    const Descriptor file(open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
    if (file >= 0 && fchmod(file, 0644) == 0)
        std::ignore = write(file, &end, sizeof end);
}

// Returns what the command has said. It has its own time limit.
std::string run(std::vector<std::string> words, std::string variable) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words)
        arguments.push_back(word.data());
    arguments.push_back(nullptr);
    std::vector<char*> variables{variable.data()};
    for (char** inherited = environ; inherited && *inherited; ++inherited)
        variables.push_back(*inherited);
    variables.push_back(nullptr);

    int ends[2];
    check(pipe2(ends, O_CLOEXEC) == 0, "cannot make a pipe");
    const Descriptor reader(ends[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t pid = 0;
    const int error = posix_spawn(&pid, arguments[0], &actions, nullptr, arguments.data(), variables.data());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    errno = error;
    check(error == 0, "cannot run " + words[0]);
    constexpr size_t most_logged = 2000;
    std::string said;
    char piece[4096];
    for (ssize_t size = 0; (size = TEMP_FAILURE_RETRY(read(reader, piece, sizeof piece))) > 0;)
        said = said.append(piece, size).substr(0, most_logged);
    waitpid(pid, nullptr, 0);
    return said;
}

void collect(spank_t spank, const Settings& settings) {
    // The new name lets `collect --all` take what this leaves. An earlier attempt of the job may have left some too.
    const fs::path ended = directory_of_job(spank, settings, ended_prefix).concat("-" + std::to_string(getpid()));
    if (rename(directory_of_job(spank, settings, running_prefix).c_str(), ended.c_str()) != 0)
        return check(errno == ENOENT, "cannot create " + ended.string());
    std::vector<std::string> words{own_directory() / IOGAUGE_BINDIR_FROM_LIBDIR / "iogauge", "collect", "--all"};
    for (const char* name : {"archive", "group", "timeout"})
        if (!settings[name].empty())
            words.push_back(std::string("--") + name + "=" + settings[name]);
    if (const std::string said = run(words, "IOGAUGE_LOCAL_DIR=" + ended.string()); !said.empty())
        slurm_error("%s", said.c_str());
}

// What a task logs goes into the job's output, so its failures are silent.
int attempt(void (*step)(spank_t, const Settings&), spank_t spank, int count, char** words, bool logs = true) {
    try {
        step(spank, Settings({words, static_cast<size_t>(count)}));
    } catch (const std::exception& error) {
        if (logs)
            slurm_error("iogauge: %s", error.what());
    }
    return 0;
}

} // namespace
} // namespace iogauge::slurm

using namespace iogauge::slurm;

int slurm_spank_init_post_opt(spank_t spank, int ac, char** argv) {
    return spank_remote(spank) == 1 ? attempt(make_directory_of_job, spank, ac, argv) : 0;
}

int slurm_spank_task_init(spank_t spank, int ac, char** argv) {
    return attempt(prepare_task, spank, ac, argv, false);
}

int slurm_spank_task_exit(spank_t spank, int ac, char** argv) {
    return attempt(note_task_end, spank, ac, argv, false);
}

int slurm_spank_job_epilog(spank_t spank, int ac, char** argv) {
    return attempt(collect, spank, ac, argv);
}
