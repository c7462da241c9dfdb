// The questions to HDF5. They are asked only after a call has succeeded, since each clears the library's error stack,
// and only of valid handles, since a failure would be printed.
#include "core/base/clock.hpp"
#include "library/intercept/datasets/library.hpp"

namespace iogauge::intercept::datasets::hdf5 {
namespace {

using Handle = int64_t;

// clang-format off
#define IOGAUGE_QUESTIONS(X) \
    X(H5Iis_valid) X(H5Iget_type) X(H5Tdetect_class) X(H5Tis_variable_str) X(H5get_libversion) X(H5Iget_name) \
    X(H5Fget_name) X(H5Tget_size) X(H5Tclose) X(H5Sget_select_npoints) X(H5Sclose) X(H5Dget_space) X(H5Dget_type) \
    X(H5Dget_create_plist) X(H5Dget_access_plist) X(H5Pget_layout) X(H5Pget_chunk) X(H5Pget_nfilters) \
    X(H5Pget_filter2) X(H5Pget_chunk_cache) X(H5Pclose) X(H5Dget_chunk_storage_size)
// clang-format on
IOGAUGE_DECLARE_QUESTIONS(IOGAUGE_QUESTIONS);

Handle handle_in(const Library& library, Word word) {
    return library.has_short_handles ? static_cast<int32_t>(word) : static_cast<Handle>(word);
}

// Gives `use` a new handle that a question returns, and closes it again.
template <class Use>
void with(const Library& library, Question opens, Handle of, Question closes, Use use) {
    if (const Handle handle = handle_in(library, library.ask<Word>(opens, of)); handle >= 0) {
        use(handle);
        library.ask(closes, handle);
    }
}

void describe_chunks(const Library& library, Handle creation, DatasetLayout& layout) {
    std::array<uint64_t, std::tuple_size_v<decltype(layout.chunk_shape)>> shape{};
    const int dimensions = library.ask(H5Pget_chunk, creation, static_cast<int>(shape.size()), shape.data());
    for (int index = 0; index < std::min<int>(dimensions, shape.size()); ++index)
        layout.chunk_shape[index] = static_cast<uint32_t>(std::min<uint64_t>(shape[index], UINT32_MAX));
    const int filters = std::min<int>(library.ask(H5Pget_nfilters, creation), layout.filters.size());
    for (int index = 0; index < filters; ++index) {
        // Without a name or a configuration to fill in, the library loads no plug-in for the filter.
        constexpr Word none = 0;
        const int filter = library.ask(H5Pget_filter2, creation, index, none, none, none, none, none, none);
        layout.filters[index] = static_cast<uint16_t>(filter);
    }
}

// The data of a variable length lies outside the chunks. A program may also read just one field of each element.
uint32_t comparable_size(const Library& library, Handle in_file, size_t size_in_memory) {
    constexpr int variable_length = 9;
    const auto size = library.ask<size_t>(H5Tget_size, in_file);
    const bool varies =
        library.ask(H5Tis_variable_str, in_file) > 0 || library.ask(H5Tdetect_class, in_file, variable_length) > 0;
    return varies || size_in_memory <= size / 4 ? 0 : size;
}

DatasetLayout layout_of(const Library& library, Handle dataset, size_t size_in_memory) {
    DatasetLayout layout;
    with(library, H5Dget_create_plist, dataset, H5Pclose, [&](Handle creation) {
        constexpr int chunked = 2;
        layout.is_known = 1;
        if (library.ask(H5Pget_layout, creation) == chunked)
            describe_chunks(library, creation, layout);
    });
    if (layout.chunk_shape[0] == 0)
        return layout;
    with(library, H5Dget_type, dataset, H5Tclose,
         [&](Handle type) { layout.element_size = comparable_size(library, type, size_in_memory); });
    with(library, H5Dget_access_plist, dataset, H5Pclose,
         [&](Handle access) { library.ask(H5Pget_chunk_cache, access, Word{0}, &layout.cache_bytes, Word{0}); });
    return layout;
}

runtime::File* file_of(const Library& library, runtime::ThreadDatasets& datasets, Handle handle) {
    const bool has_name = library.ask<ssize_t>(H5Fget_name, handle, datasets.path.data(), datasets.path.size()) > 0;
    return has_name ? file_named(datasets.thread(), datasets.path.data()) : nullptr;
}

// For a handle that was not opened by a path, HDF5 searches the whole file. Most such handles are known beforehand.
// For the others, each slow answer adds to a debt, and while that is high no name is asked for.
const char* ask_name(Library& library, runtime::ThreadDatasets& datasets, Handle handle) {
    constexpr uint32_t debt_of_a_search = 256;
    const uint32_t debt = load(library.search_debt);
    store(library.search_debt, debt - (debt != 0));
    if (debt > 8 * debt_of_a_search)
        return unnamed_dataset;
    const Ticks start = now();
    const bool has_name = library.ask<ssize_t>(H5Iget_name, handle, datasets.name.data(), datasets.name.size()) > 0;
    if (Interval{start, now()}.length() > arch::ticks_in_about_a_millisecond / 8)
        store(library.search_debt, debt + debt_of_a_search);
    return has_name ? datasets.name.data() : unnamed_dataset;
}

IOGAUGE_COLD void look_up(Library& library, runtime::ThreadDatasets& datasets, runtime::OpenDataset& entry,
                          size_t size_in_memory) {
    const auto handle = static_cast<Handle>(entry.handle);
    runtime::File* file = file_of(library, datasets, handle);
    const char* name = entry.has_no_name ? unnamed_dataset : ask_name(library, datasets, handle);
    entry.dataset = entry.may_get_name ? datasets.anonymous(DatasetLibrary::hdf5, file)
                                       : datasets.named(DatasetLibrary::hdf5, file, name);
    if ((entry.may_get_name || name == datasets.name.data()) && needs_layout(entry.dataset, library))
        datasets.store_layout(*entry.dataset, layout_of(library, handle, size_in_memory));
}

void ask_version(Library& library) {
    if (load(library.is_asked_for_version)) [[likely]]
        return;
    std::array<unsigned, 3> version{};
    library.ask(H5get_libversion, version.data(), &version[1], &version[2]);
    library.has_short_handles = version[0] == 1 && version[1] < 10;
    store(library.is_asked_for_version, true);
}

uint64_t selected_bytes(const Library& library, Handle dataset, const Word* arguments) {
    // The lowest handles are marks such as H5S_ALL. Both dataspaces select equally many elements.
    constexpr Handle last_mark = 2;
    const Handle in_memory = handle_in(library, arguments[2]);
    const Handle in_file = handle_in(library, arguments[3]);
    int64_t elements = 0;
    const auto count = [&](Handle space) { elements = library.ask<int64_t>(H5Sget_select_npoints, space); };
    if (in_memory > last_mark || in_file > last_mark)
        count(in_memory > last_mark ? in_memory : in_file);
    else if (in_file == 0)
        with(library, H5Dget_space, dataset, H5Sclose, count);
    return std::max<int64_t>(elements, 0) * library.ask<size_t>(H5Tget_size, handle_in(library, arguments[1]));
}

uint64_t chunk_bytes(const Library& library, Handle dataset, Function function, const Word* arguments) {
    uint64_t size = function.action == Action::write ? arguments[4] : 0;
    if (function.action == Action::read && library.has(H5Dget_chunk_storage_size))
        library.ask(H5Dget_chunk_storage_size, dataset, arguments[2], &size);
    return size;
}

} // namespace

bool find_questions(Library& library, const LoadedObject& object) {
    for (size_t index = 0; index < std::size(question_names); ++index)
        if (!(library.questions[index] = object.address_of(question_names[index])) &&
            index != H5Dget_chunk_storage_size)
            return false;
    return true;
}

Moved describe(Library& library, runtime::ThreadDatasets& datasets, Function function, const Arguments& all) {
    ask_version(library);
    const Word* arguments = all.data() + function.first;
    const Handle handle = handle_in(library, arguments[0]);
    const bool is_chunk = function.extent == Extent::chunk;
    runtime::OpenDataset& entry = datasets.entry_for(handle);
    if (!is_for(entry, library, handle)) [[unlikely]]
        entry = {&library, static_cast<uint64_t>(handle), load(library.epoch)};
    if (!entry.dataset) [[unlikely]]
        look_up(library, datasets, entry,
                is_chunk ? 0 : library.ask<size_t>(H5Tget_size, handle_in(library, arguments[1])));
    return {&entry,
            is_chunk ? chunk_bytes(library, handle, function, arguments) : selected_bytes(library, handle, arguments)};
}

runtime::Dataset* flushed_by(Library& library, runtime::ThreadDatasets& datasets, Action action, Word word) {
    if (action == Action::flush_dataset) {
        const Handle handle = handle_in(library, word);
        const runtime::OpenDataset& entry = datasets.entry_for(handle);
        return is_for(entry, library, handle) ? entry.dataset : nullptr;
    }
    // The call itself is about to clear the error stack too.
    ask_version(library);
    const Handle handle = handle_in(library, word);
    constexpr int file = 1;
    constexpr int group = 2;
    constexpr int dataset = 5;
    const int type = library.ask(H5Iis_valid, handle) > 0 ? library.ask(H5Iget_type, handle) : 0;
    if (type != file && type != group && type != dataset)
        return nullptr;
    return datasets.named(DatasetLibrary::hdf5, file_of(library, datasets, handle), whole_file);
}

void note_naming(Library& library, runtime::ThreadDatasets& datasets, Action action, Word word) {
    ask_version(library);
    const Handle handle = handle_in(library, word);
    runtime::OpenDataset& entry = datasets.entry_for(handle);
    if (action != Action::link) {
        entry = {.library = &library,
                 .handle = static_cast<uint64_t>(handle),
                 .epoch = load(library.epoch),
                 .has_no_name = true,
                 .may_get_name = action == Action::create_anonymous};
        return;
    }
    if (!is_for(entry, library, handle) || !entry.may_get_name)
        return;
    entry.has_no_name = entry.may_get_name = false;
    const std::span<char> room = entry.dataset ? std::exchange(entry.dataset->later_name, {}) : std::span<char>();
    const std::string_view name = room.empty() ? "" : ask_name(library, datasets, handle);
    if (name.size() < room.size())
        *std::ranges::copy(name, room.begin()).out = '\0';
}

} // namespace iogauge::intercept::datasets::hdf5
