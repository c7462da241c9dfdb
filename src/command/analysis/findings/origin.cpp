#include "command/analysis/findings/origin.hpp"

namespace iogauge::analysis {
namespace {

using Names = std::pair<std::string_view, std::string_view>;

std::string_view last_part(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

template <class Matches>
std::string_view first_of(std::span<const Names> table, Matches matches) {
    const auto found = std::ranges::find_if(table, matches, &Names::first);
    return found == table.end() ? std::string_view() : found->second;
}

// A name may have a version after it, as python3.11 and lmp_mpi do.
std::string_view by_name(std::span<const Names> table, std::string_view program) {
    const std::string_view name = last_part(program);
    const std::string_view stem = name.substr(0, name.find_first_of("0123456789._-"));
    return first_of(table, [&](std::string_view known) { return known == stem; });
}

std::string_view by_ending(std::span<const Names> table, std::string_view path) {
    return first_of(table, [&](std::string_view ending) { return path.ends_with(ending); });
}

std::string_view interpreter_named(std::string_view program) {
    constexpr Names interpreters[] = {
        {"python", "Python"}, {"pypy", "Python"}, {"java", "Java"},  {"perl", "Perl"},    {"R", "R"},
        {"Rscript", "R"},     {"julia", "Julia"}, {"ruby", "Ruby"},  {"node", "Node.js"}, {"nodejs", "Node.js"},
        {"sh", "shell"},      {"bash", "shell"},  {"dash", "shell"}, {"zsh", "shell"},    {"ksh", "shell"}};
    constexpr Names scripts[] = {{".py", "Python"}, {".sh", "shell"}};
    const std::string_view of_script = by_ending(scripts, program);
    return of_script.empty() ? by_name(interpreters, program) : of_script;
}

std::string_view language_of_source(std::string_view file) {
    constexpr Names endings[] = {{".c", "C"},       {".cpp", "C++"},     {".cc", "C++"},      {".cxx", "C++"},
                                 {".hpp", "C++"},   {".f90", "Fortran"}, {".F90", "Fortran"}, {".f", "Fortran"},
                                 {".F", "Fortran"}, {".go", "Go"},       {".rs", "Rust"},     {".py", "Python"}};
    return by_ending(endings, file);
}

// The outermost library is the one that the program calls: NetCDF, say, and not the HDF5 beneath it.
std::string_view library_in(std::span<const SourceLine> stack) {
    constexpr Names modules[] = {{"libpnetcdf", "PnetCDF"},
                                 {"libnetcdf", "NetCDF"},
                                 {"libhdf5", "HDF5"},
                                 {"libsqlite3", "SQLite"},
                                 {"liblammps", "LAMMPS"}};
    constexpr Names functions[] = {
        {"ncmpi_", "PnetCDF"}, {"nc_", "NetCDF"}, {"H5", "HDF5"}, {"sqlite3", "SQLite"}, {"LAMMPS_NS::", "LAMMPS"}};
    std::string_view outermost;
    for (const SourceLine& frame : stack) {
        const std::string_view module = last_part(frame.file);
        for (const std::string_view found :
             {first_of(modules, [&](std::string_view start) { return module.starts_with(start); }),
              first_of(functions, [&](std::string_view start) { return frame.function.starts_with(start); })})
            outermost = found.empty() ? outermost : found;
    }
    return outermost;
}

std::string_view library_of_file(std::string_view file) {
    constexpr Names endings[] = {{".h5", "HDF5"},        {".hdf5", "HDF5"},     {".nc", "NetCDF"},
                                 {".nc4", "NetCDF"},     {".sqlite", "SQLite"}, {".sqlite3", "SQLite"},
                                 {"-journal", "SQLite"}, {".db-wal", "SQLite"}};
    return by_ending(endings, file);
}

} // namespace

bool is_interpreter(std::string_view program) {
    return !interpreter_named(program).empty();
}

bool is_system_tool(std::string_view program) {
    constexpr std::string_view folders[] = {"/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/", "/usr/lib/", "/usr/libexec/"};
    return std::ranges::any_of(folders, [&](std::string_view folder) { return program.starts_with(folder); }) &&
           !is_interpreter(program);
}

std::string_view name_of(recording::Language language) {
    constexpr std::string_view names[] = {"", "C", "C++", "Fortran", "Go", "Rust"};
    return static_cast<size_t>(language) < std::size(names) ? names[static_cast<size_t>(language)] : "";
}

Origin origin_of(const Job& job, const std::string& program, std::string_view file, const CallSiteRow* site) {
    constexpr Names tools[] = {{"dd", "dd"},   {"tar", "tar"},  {"sqlite", "SQLite"}, {"lmp", "LAMMPS"},
                               {"awk", "awk"}, {"mawk", "awk"}, {"gawk", "awk"}};
    const Symptoms& symptoms = *job.symptoms;
    Origin origin{interpreter_named(program), by_name(tools, program)};
    const auto known = symptoms.languages.find(program);
    if (origin.language.empty() && site && site->place.line != 0)
        origin.language = language_of_source(site->place.file);
    if (origin.language.empty() && known != symptoms.languages.end())
        origin.language = known->second;
    if (const auto dataset = std::ranges::find(job.datasets, file, &DatasetRow::path); dataset != job.datasets.end())
        origin.library = name_of(dataset->library);
    if (origin.library.empty())
        origin.library = site && site->stack.size() > 1 ? library_in(site->stack) : library_of_file(file);
    origin.is_packaged = is_system_tool(program);
    return origin;
}

} // namespace iogauge::analysis
