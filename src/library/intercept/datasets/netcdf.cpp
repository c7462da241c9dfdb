// The questions to NetCDF and to PnetCDF, whose functions differ mostly in their prefix.
#include "core/base/text.hpp"
#include "library/intercept/datasets/library.hpp"

namespace iogauge::intercept::datasets::netcdf {
namespace {

// PnetCDF and the older versions of NetCDF have only those up to `inq_dimlen`.
// clang-format off
#define IOGAUGE_QUESTIONS(X) \
    X(inq_path) X(inq_varname) X(inq_varndims) X(inq_vardimid) X(inq_vartype) X(inq_dimlen) X(inq_type) \
    X(inq_format) X(inq_grpname_full) X(inq_var_chunking) X(inq_var_deflate) X(inq_var_fletcher32) \
    X(inq_var_filter_ids) X(get_var_chunk_cache)
// clang-format on
IOGAUGE_DECLARE_QUESTIONS(IOGAUGE_QUESTIONS);

constexpr uint32_t most_dimensions = std::tuple_size_v<decltype(DatasetLayout::chunk_shape)>;
constexpr Word none = 0;

struct Variable {
    int group;
    int number;

    [[nodiscard]] uint64_t handle() const {
        return uint64_t{static_cast<uint32_t>(group)} << 32 | static_cast<uint32_t>(number);
    }
};

uint32_t element_size_of(const Library& library, Variable variable) {
    constexpr uint8_t sizes_by_type[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8, sizeof(char*)};
    int type = 0;
    library.ask(inq_vartype, variable.group, variable.number, &type);
    size_t size = static_cast<size_t>(type) < std::size(sizes_by_type) ? sizes_by_type[type] : 0;
    if (size == 0 && library.has(inq_type))
        library.ask(inq_type, variable.group, type, none, &size);
    return size;
}

void describe_filters(const Library& library, Variable variable, DatasetLayout& layout) {
    using namespace hdf5_filter;
    size_t count = 0;
    const auto add = [&](uint32_t filter) {
        if (count < layout.filters.size() && std::ranges::count(layout.filters, filter) == 0)
            layout.filters[count++] = static_cast<uint16_t>(filter);
    };
    std::array<int, 3> is_on{};
    library.ask(inq_var_deflate, variable.group, variable.number, &is_on[0], &is_on[1], none);
    library.ask(inq_var_fletcher32, variable.group, variable.number, &is_on[2]);
    for (const auto& [index, filter] : {std::pair{2, fletcher32}, {0, shuffle}, {1, deflate}})
        if (is_on[index] != 0)
            add(filter);
    std::array<uint32_t, 32> more{};
    size_t filters = 0;
    if (library.has(inq_var_filter_ids) &&
        library.ask(inq_var_filter_ids, variable.group, variable.number, &filters, none) == 0 &&
        filters <= more.size() &&
        library.ask(inq_var_filter_ids, variable.group, variable.number, &filters, more.data()) == 0)
        std::ranges::for_each(std::span(more).first(filters), add);
}

DatasetLayout layout_of(const Library& library, Variable variable, const runtime::OpenDataset& open) {
    // From this type on, the data may have a variable length, and then lies outside the chunks.
    constexpr int string_type = 12;
    int type = 0;
    library.ask(inq_vartype, variable.group, variable.number, &type);
    DatasetLayout layout{.is_known = 1, .element_size = type < string_type ? open.element_size : 0};
    // Only the formats that lie on HDF5 have chunks.
    constexpr int netcdf4 = 3;
    constexpr int netcdf4_classic = 4;
    int format = 0;
    if (library.kind != DatasetLibrary::netcdf || !library.has(get_var_chunk_cache) ||
        library.ask(inq_format, variable.group, &format) != 0 || (format != netcdf4 && format != netcdf4_classic))
        return layout;
    constexpr int chunked = 0;
    int storage = chunked + 1;
    std::array<size_t, most_dimensions> shape{};
    if (open.dimensions > most_dimensions ||
        library.ask(inq_var_chunking, variable.group, variable.number, &storage, shape.data()) != 0)
        return {};
    if (storage != chunked)
        return layout;
    for (uint32_t index = 0; index < open.dimensions; ++index)
        layout.chunk_shape[index] = static_cast<uint32_t>(std::min<size_t>(shape[index], UINT32_MAX));
    library.ask(get_var_chunk_cache, variable.group, variable.number, &layout.cache_bytes, none, none);
    describe_filters(library, variable, layout);
    return layout;
}

// These questions take no size of the buffer, so each is first asked for the length. PnetCDF gives that as an int.
bool ask_text(const Library& library, Question question, int group, std::span<char> text) {
    size_t length = 0;
    return library.has(question) && library.ask(question, group, &length, none) == 0 && length < text.size() &&
           library.ask(question, group, &length, text.data()) == 0;
}

// A variable in the root group has its plain name, and any other has its group's path before that.
const char* name_of(const Library& library, Variable variable, std::span<char> text) {
    constexpr size_t longest_name = 256;
    size_t length = 0;
    if (ask_text(library, inq_grpname_full, variable.group, text.first(text.size() - longest_name - 2)) &&
        text[1] != '\0') {
        length = std::strlen(text.data());
        text[length++] = '/';
    }
    return library.ask(inq_varname, variable.group, variable.number, &text[length]) == 0 ? text.data()
                                                                                         : unnamed_dataset;
}

runtime::File* file_of(const Library& library, runtime::ThreadDatasets& datasets, int group) {
    return ask_text(library, inq_path, group, datasets.path) ? file_named(datasets.thread(), datasets.path.data())
                                                             : nullptr;
}

IOGAUGE_COLD runtime::OpenDataset look_up(const Library& library, runtime::ThreadDatasets& datasets,
                                          Variable variable) {
    runtime::OpenDataset open{&library, variable.handle(), load(library.epoch)};
    int dimensions = 0;
    library.ask(inq_varndims, variable.group, variable.number, &dimensions);
    open.dimensions = dimensions;
    open.element_size = element_size_of(library, variable);
    open.dataset = datasets.named(library.kind, file_of(library, datasets, variable.group),
                                  name_of(library, variable, datasets.name));
    if (needs_layout(open.dataset, library))
        datasets.store_layout(*open.dataset, layout_of(library, variable, open));
    return open;
}

// Some versions of parallel NetCDF ask all ranks for a dimension's length. So this is only for the calls in which the
// library itself has just asked for it.
uint64_t elements_to_end(const Library& library, runtime::ThreadDatasets& datasets, Variable variable,
                         uint32_t dimensions, const uint64_t* starts, const uint64_t* strides) {
    auto* ids = reinterpret_cast<int*>(datasets.path.data());
    if (dimensions > datasets.path.size() / sizeof(int) ||
        library.ask(inq_vardimid, variable.group, variable.number, ids) != 0)
        return 0;
    uint64_t elements = 1;
    for (uint32_t index = 0; index < dimensions; ++index) {
        uint64_t length = 0;
        library.ask(inq_dimlen, variable.group, ids[index], &length);
        const uint64_t stride = strides ? std::max<uint64_t>(strides[index], 1) : 1;
        elements *= (length - std::min(length, starts ? starts[index] : 0) + stride - 1) / stride;
    }
    return elements;
}

uint64_t product_of(const uint64_t* counts, uint32_t dimensions) {
    uint64_t elements = 1;
    for (uint32_t index = 0; counts && index < dimensions; ++index)
        elements *= counts[index];
    return elements;
}

uint64_t elements_in(const Library& library, runtime::ThreadDatasets& datasets, Function function,
                     const Arguments& arguments, uint32_t dimensions) {
    const Variable variable{static_cast<int>(arguments[0]), static_cast<int>(arguments[1])};
    const auto numbers = [&](size_t place) { return reinterpret_cast<const uint64_t*>(arguments[place]); };
    if (function.extent == Extent::one)
        return 1;
    if (function.extent == Extent::whole)
        return elements_to_end(library, datasets, variable, dimensions, nullptr, nullptr);
    if (function.extent == Extent::list) {
        const auto* counts = reinterpret_cast<const uint64_t* const*>(arguments[4]);
        uint64_t elements = 0;
        for (int index = 0; index < static_cast<int>(arguments[2]); ++index)
            elements += product_of(counts ? counts[index] : nullptr, dimensions);
        return elements;
    }
    if (numbers(3) || dimensions == 0)
        return product_of(numbers(3), dimensions);
    // Without counts, NetCDF moves all that follows the start, and a rank of PnetCDF takes part with nothing.
    return library.kind == DatasetLibrary::netcdf
               ? elements_to_end(library, datasets, variable, dimensions, numbers(2),
                                 function.extent == Extent::strided ? numbers(4) : nullptr)
               : 0;
}

} // namespace

bool find_questions(Library& library, const LoadedObject& object) {
    const bool is_parallel = library.kind == DatasetLibrary::pnetcdf;
    for (size_t index = 0; index < (is_parallel ? inq_dimlen + 1U : std::size(question_names)); ++index) {
        char name[40];
        TextBuilder(name) << (is_parallel ? "ncmpi_" : "nc_") << question_names[index];
        if (!(library.questions[index] = object.address_of(name)) && index <= inq_dimlen)
            return false;
    }
    return true;
}

Moved describe(Library& library, runtime::ThreadDatasets& datasets, Function function, const Arguments& arguments) {
    const Variable variable{static_cast<int>(arguments[0]), static_cast<int>(arguments[1])};
    runtime::OpenDataset& entry = datasets.entry_for(variable.handle());
    if (!is_for(entry, library, variable.handle())) [[unlikely]]
        entry = look_up(library, datasets, variable);
    const uint64_t size = function.element_size != 0 ? function.element_size : entry.element_size;
    return {&entry, size * elements_in(library, datasets, function, arguments, entry.dimensions)};
}

runtime::Dataset* flushed_by(const Library& library, runtime::ThreadDatasets& datasets, Word group) {
    runtime::File* file = file_of(library, datasets, static_cast<int>(group));
    return file ? datasets.named(library.kind, file, whole_file) : nullptr;
}

} // namespace iogauge::intercept::datasets::netcdf
