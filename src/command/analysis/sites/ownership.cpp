#include "command/analysis/sites/ownership.hpp"

#include <algorithm>

namespace iogauge::analysis {
namespace {

// Each list in this file is a string in which every word, including the last, is followed by a space.
template <class Matches>
bool any_word(std::string_view words, Matches matches) {
    for (size_t end = 0; (end = words.find(' ')) != std::string_view::npos; words.remove_prefix(end + 1))
        if (matches(words.substr(0, end)))
            return true;
    return false;
}

bool starts_with_any(std::string_view text, std::string_view words) {
    return any_word(words, [&](std::string_view word) { return text.starts_with(word); });
}

bool contains_any(std::string_view text, std::string_view words) {
    return any_word(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

// Clusters install these libraries in any directory, so they are recognised by name rather than by path.
constexpr std::string_view libraries =
    "libstdc++. libc++. libc++abi. libgcc_s. libgfortran. libquadmath. libifcore libflang libFortranRuntime libnvf. "
    "libpgf90 libgomp. libomp. libiomp5. libasan. libtsan. libpython python2 python3 libjvm. libjava. libnio. "
    "libmpi. libmpi_ libmpich libmpifort libmpicxx libopen-pal. libopen-rte. libmca_ mca_ libpmix. libucp. libfabric. "
    "libhdf5 libnetcdf libpnetcdf. libadios libsilo libcgns. libcfitsio. libaio. liburing. libz. libpapi. libdarshan. ";

// Headers, and the runtimes that Go and Rust link into each program.
constexpr std::string_view library_sources = "/include/c++/ /include/bits/ /include/boost/ /libgfortran/ /rustc/ "
                                             "/src/runtime/internal/syscall/ /src/internal/runtime/ ";
constexpr std::string_view library_functions =
    "std:: __gnu_cxx:: fmt:: _gfortran MPI_ PMPI_ MPIR_ MPID ADIO ompi_ opal_ H5 GOMP_ "
    "syscall. os. io. bufio. fmt. net. runtime. runtime/ internal/ ";

// These are the libc functions without a leading underscore that can be on the stack of an I/O call.
constexpr std::string_view libc_functions =
    "read write pread pwrite readv writev preadv pwritev open openat creat close lseek stat fstat lstat fstatat fsync "
    "fdatasync ftruncate mmap poll select send sendto sendmsg recv recvfrom recvmsg sendfile copy_file_range syscall "
    "unlink rename mkdir readlink access fopen freopen fclose fflush fread fwrite fseek fseeko fgets fputs fgetc fputc "
    "getc putc getchar putchar puts getline getdelim printf fprintf vfprintf dprintf buffered_vfprintf scanf fscanf "
    "perror new_do_write exit start_thread clone clone3 ";

} // namespace

Owner owner_of_module(std::string_view path) {
    const std::string_view name = path.substr(path.rfind('/') + 1);
    if (starts_with_any(name, "libiogauge.so libunwind.so "))
        return Owner::monitor;
    if (starts_with_any(name, "libc.so libc-2. libpthread librt. librt-2. ld-linux ld-2. linux-vdso [vdso "))
        return Owner::libc;
    const bool is_systems =
        starts_with_any(path, "/usr/lib/ /usr/lib64/ /lib/ /lib64/ ") && name.find(".so") != std::string_view::npos;
    const bool is_pythons = contains_any(path, "/lib-dynload/ /site-packages/ /dist-packages/ ");
    return is_pythons || starts_with_any(name, libraries) ? Owner::library : is_systems ? Owner::package : Owner::user;
}

Owner owner_of_line(const SourceLine& line) {
    const bool is_systems = starts_with_any(line.file, "/usr/include/ /usr/lib/ /usr/share/go /usr/local/go/ ");
    return is_systems || contains_any(line.file, library_sources) ? Owner::library : Owner::user;
}

Owner owner_of_python_file(std::string_view path) {
    if (contains_any(path, "/site-packages/ /dist-packages/ "))
        return Owner::package;
    if (path.starts_with("<frozen ") || contains_any(path, "/lib/python3. /lib64/python3. /lib/python3/ "))
        return Owner::library;
    // This is the name of code from `python -c` or `exec`. A line in a file says more, if the stack has one.
    return path == "<string>" ? Owner::script_without_file : Owner::script;
}

bool is_python_interpreter(std::string_view module_path) {
    const std::string_view name = module_path.substr(module_path.rfind('/') + 1);
    return name == "python" || starts_with_any(name, "python2 python3 libpython2 libpython3 ");
}

Owner owner_of_symbol(Owner of_module, std::string_view name, bool module_holds_libc) {
    if (of_module > Owner::package)
        return of_module;
    if (name.empty() || name == "main")
        return of_module == Owner::user ? Owner::plain_user : Owner::library;
    // A template's name begins with its return type.
    const std::string_view head = name.substr(0, name.find_first_of("<("));
    if (starts_with_any(head.substr(head.rfind(' ') + 1), library_functions))
        return Owner::library;
    if (of_module == Owner::package)
        return of_module;
    const bool is_listed = any_word(libc_functions, [&](std::string_view word) { return word == name; });
    const bool is_reserved =
        name.starts_with('_') && name.find("_MOD_") == std::string_view::npos; // _MOD_ marks Fortran modules
    return name == "_start" || (module_holds_libc && (is_reserved || is_listed)) ? Owner::libc : Owner::user;
}

} // namespace iogauge::analysis
