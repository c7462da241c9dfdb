#include "library/intercept/datasets/functions.hpp"

#include "core/base/text.hpp"

namespace iogauge::intercept::datasets {
namespace {

using enum DatasetLibrary;
using enum Action;

// The names are arrays because each pointer would cost a relocation at the start of every program.
struct Named {
    char name[24];
    Function function;
};

constexpr Named named_functions[] = {
    {"H5Dread", {hdf5, read}},
    {"H5Dwrite", {hdf5, write}},
    {"H5Dread_async", {hdf5, read, Extent::selection, 3}},
    {"H5Dwrite_async", {hdf5, write, Extent::selection, 3}},
    {"H5Dread_chunk", {hdf5, read, Extent::chunk}},
    {"H5Dread_chunk1", {hdf5, read, Extent::chunk}},
    {"H5Dread_chunk2", {hdf5, read, Extent::chunk}},
    {"H5Dwrite_chunk", {hdf5, write, Extent::chunk}},
    {"H5Dflush", {hdf5, flush_dataset}},
    {"H5Dclose", {hdf5, flush_dataset}},
    {"H5Oclose", {hdf5, flush_dataset}},
    {"H5Idec_ref", {hdf5, flush_dataset}},
    {"H5Fflush", {hdf5, flush_file}},
    {"H5Fclose", {hdf5, flush_file}},
    {"H5Dcreate_anon", {hdf5, create_anonymous}},
    {"H5Rdereference", {hdf5, open_by_address}},
    {"H5Rdereference1", {hdf5, open_by_address}},
    {"H5Rdereference2", {hdf5, open_by_address}},
    {"H5Ropen_object", {hdf5, open_by_address}},
    {"H5Oopen_by_addr", {hdf5, open_by_address}},
    {"H5Oopen_by_token", {hdf5, open_by_address}},
    {"H5Olink", {hdf5, link}},
    {"H5close", {hdf5, forget}},
    {"H5Fopen", {hdf5, open_file}},
    {"H5Fcreate", {hdf5, open_file}},
    {"nc_open", {netcdf, open_file}},
    {"nc__open", {netcdf, open_file}},
    {"nc_open_par", {netcdf, open_file}},
    {"nc_create", {netcdf, open_file}},
    {"nc__create", {netcdf, open_file}},
    {"nc_create_par", {netcdf, open_file}},
    {"nc_sync", {netcdf, flush_file}},
    {"nc_close", {netcdf, close_file}},
    {"nc_close_memio", {netcdf, close_file}},
    {"nc_abort", {netcdf, close_file}},
    {"nc_rename_var", {netcdf, forget}},
    {"nc_rename_grp", {netcdf, forget}},
    {"ncmpi_rename_var", {pnetcdf, forget}},
    {"ncmpi_open", {pnetcdf, open_file, {}, 1}},
    {"ncmpi_create", {pnetcdf, open_file, {}, 1}},
    {"ncmpi_wait", {pnetcdf, flush_file}},
    {"ncmpi_wait_all", {pnetcdf, flush_file}},
    {"ncmpi_sync", {pnetcdf, flush_file}},
    {"ncmpi_flush", {pnetcdf, flush_file}},
    {"ncmpi_close", {pnetcdf, close_file}},
    {"ncmpi_abort", {pnetcdf, close_file}},
};

// NetCDF and PnetCDF have hundreds of transfers, whose names follow one rule: nc_get_vara_double, ncmpi_iput_var1_int,
// ncmpi_put_vars_all.
struct Form {
    char name[8];
    Extent extent;
};
constexpr Form forms[] = {{"var", Extent::whole},    {"var1", Extent::one},     {"vara", Extent::counts},
                          {"vars", Extent::strided}, {"varm", Extent::strided}, {"varn", Extent::list}};

struct Type {
    char suffix[12];
    uint8_t size;
};
constexpr Type types[] = {{"", 0},
                          {"_text", 1},
                          {"_schar", 1},
                          {"_uchar", 1},
                          {"_ubyte", 1},
                          {"_short", 2},
                          {"_ushort", 2},
                          {"_int", 4},
                          {"_uint", 4},
                          {"_float", 4},
                          {"_long", sizeof(long)},
                          {"_double", 8},
                          {"_longlong", 8},
                          {"_ulonglong", 8},
                          {"_string", sizeof(char*)}};

std::optional<Function> transfer_named(DatasetLibrary library, std::string_view name) {
    // PnetCDF's nonblocking and buffered calls only post a request, which a later wait completes.
    if (library == pnetcdf && !consume(name, "i"))
        consume(name, "b");
    const bool reads = consume(name, "get_");
    if (!reads && !consume(name, "put_"))
        return std::nullopt;
    if (library == pnetcdf && name.ends_with("_all"))
        name.remove_suffix(4);
    for (const Form& form : forms)
        if (std::string_view rest = name; consume(rest, form.name))
            for (const Type& type : types)
                if (rest == type.suffix)
                    return Function{library, reads ? read : write, form.extent, 0, type.size};
    return std::nullopt;
}

} // namespace

std::optional<Function> function_named(std::string_view name) {
    for (const Named& named : named_functions)
        if (name == named.name)
            return named.function;
    if (consume(name, "nc_"))
        return transfer_named(netcdf, name);
    return consume(name, "ncmpi_") ? transfer_named(pnetcdf, name) : std::nullopt;
}

} // namespace iogauge::intercept::datasets
