#include "command/analysis/path_kinds.hpp"

#include "core/recording/layout.hpp"

#include <algorithm>

namespace iogauge::analysis {

// This list is narrower than Darshan's, because /opt and /var/tmp, for example, often hold a job's own data.
bool is_system_file(std::string_view path) {
    constexpr std::string_view folders[] = {"/proc/",  "/sys/", "/etc/",  "/usr/",  "/lib/",      "/lib32/",
                                            "/lib64/", "/bin/", "/sbin/", "/boot/", "/var/cache/"};
    // The last two are Java's class library, wherever it is installed.
    constexpr std::string_view endings[] = {".so", "/lib/modules", ".jsa"};
    return std::ranges::any_of(folders, [&](auto folder) { return path.starts_with(folder); }) ||
           std::ranges::any_of(endings, [&](auto ending) { return path.ends_with(ending); }) ||
           path.find(".so.") != std::string_view::npos;
}

const char* interpreter_of(std::string_view path) {
    constexpr std::pair<std::string_view, const char*> marks[] = {{"/lib/python2", "Python"},
                                                                  {"/lib/python3", "Python"},
                                                                  {"/lib64/python3", "Python"},
                                                                  {"/site-packages/", "Python"},
                                                                  {"/dist-packages/", "Python"},
                                                                  {"/__pycache__/", "Python"},
                                                                  {"/pyvenv.cfg", "Python"},
                                                                  {"/perl5/", "Perl"},
                                                                  {"/perl-base/", "Perl"},
                                                                  {"/share/perl/", "Perl"},
                                                                  {"-gnu/perl/", "Perl"},
                                                                  {"/lib/R/", "R"},
                                                                  {"/lib64/R/", "R"},
                                                                  {"-linux-gnu-library/", "R"},
                                                                  {"/.julia/", "Julia"},
                                                                  {"/share/julia/", "Julia"},
                                                                  {"/lib/julia/", "Julia"},
                                                                  {"/lib/ruby/", "Ruby"},
                                                                  {"/lib/jvm/", "Java"},
                                                                  {"/node_modules/", "Node.js"}};
    for (const auto& [mark, language] : marks)
        if (path.find(mark) != std::string_view::npos ||
            (mark.ends_with('/') && path.ends_with(mark.substr(0, mark.size() - 1))))
            return language;
    return nullptr;
}

const char* language_of_module(std::string_view path) {
    return path.ends_with(".py") ? "Python" : path.ends_with(".jar") || path.ends_with(".class") ? "Java" : nullptr;
}

bool is_storage(std::string_view path, FileKind kind) {
    if (kind >= FileKind::device || path.starts_with("/proc/") || path.starts_with("/sys/"))
        return false;
    if (kind != FileKind::unknown || path == recording::other_files)
        return true;
    // Darshan does not record a file's kind, so the kind is guessed from the name, which may be one like <STDOUT>.
    return !path.starts_with('<') && !path.starts_with('(') &&
           (!path.starts_with("/dev/") || path.starts_with("/dev/shm/"));
}

bool waits_for_others(std::string_view path, FileKind kind) {
    return kind >= FileKind::pipe || path.starts_with("/dev/pt") || path.starts_with("/dev/tty") ||
           (kind == FileKind::unknown && path != recording::other_files &&
            (path.starts_with('<') || path.starts_with('(')));
}

std::string without_dots(std::string_view path) {
    if (!path.starts_with('/') || path.find("/..") == std::string_view::npos)
        return std::string(path);
    std::string tidy;
    while (!path.empty()) {
        const std::string_view part = path.substr(0, path.find('/', 1));
        path.remove_prefix(part.size());
        if (part != "/..")
            tidy += part;
        else if (!tidy.empty())
            tidy.resize(tidy.rfind('/'));
    }
    return tidy.empty() ? "/" : tidy;
}

std::string_view folder_of(std::string_view path) {
    if (!path.starts_with('/') || path == "/")
        return {};
    return path.substr(0, std::max<size_t>(path.rfind('/'), 1));
}

} // namespace iogauge::analysis
