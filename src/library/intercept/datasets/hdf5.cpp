// The questions to HDF5. They are asked only after a call has succeeded, since each clears the library's error stack,
// and only of valid handles, since a failure would be printed.
#include "library/intercept/datasets/library.hpp"

namespace iogauge::intercept::datasets::hdf5 {
namespace {

using Handle = int64_t;

#define IOGAUGE_QUESTIONS(X)                                                                                           \
    X(H5get_libversion)                                                                                                \
    X(H5Iget_name)                                                                                                     \
    X(H5Fget_name)                                                                                                     \
    X(H5Tget_size) X(H5Tclose) X(H5Sget_select_npoints) X(H5Sclose) X(H5Dget_space) X(H5Dget_type)                     \
        X(H5Dget_create_plist) X(H5Dget_access_plist) X(H5Pget_layout) X(H5Pget_chunk) X(H5Pget_nfilters)              \
            X(H5Pget_filter2) X(H5Pget_chunk_cache) X(H5Pclose) X(H5Dget_chunk_storage_size)
#define IOGAUGE_VALUE(name) name,
#define IOGAUGE_TEXT(name) #name,
enum Question : uint8_t { IOGAUGE_QUESTIONS(IOGAUGE_VALUE) };
constexpr char question_names[][32] = {IOGAUGE_QUESTIONS(IOGAUGE_TEXT)};
static_assert(std::size(question_names) <= Library::most_questions);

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

DatasetLayout layout_of(const Library& library, Handle dataset) {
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
         [&](Handle type) { layout.element_size = library.ask<size_t>(H5Tget_size, type); });
    with(library, H5Dget_access_plist, dataset, H5Pclose,
         [&](Handle access) { library.ask(H5Pget_chunk_cache, access, Word{0}, &layout.cache_bytes, Word{0}); });
    return layout;
}

IOGAUGE_COLD runtime::Dataset* look_up(const Library& library, runtime::ThreadDatasets& datasets, Handle handle) {
    const auto ask_name = [&](Question question, std::span<char> text) {
        text[0] = '\0';
        return library.ask<ssize_t>(question, handle, text.data(), text.size()) > 0;
    };
    runtime::File* file =
        ask_name(H5Fget_name, datasets.path) ? file_named(datasets.thread(), datasets.path.data()) : nullptr;
    runtime::Dataset* dataset = datasets.named(
        DatasetLibrary::hdf5, file, ask_name(H5Iget_name, datasets.name) ? datasets.name.data() : "(unnamed)");
    if (dataset && !dataset->has_layout)
        datasets.store_layout(*dataset, layout_of(library, handle));
    return dataset;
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
    if (!load(library.is_asked_for_version)) [[unlikely]] {
        std::array<unsigned, 3> version{};
        library.ask(H5get_libversion, &version[0], &version[1], &version[2]);
        library.has_short_handles = version[0] == 1 && version[1] < 10;
        store(library.is_asked_for_version, true);
    }
    const Word* arguments = all.data() + function.first;
    const Handle handle = handle_in(library, arguments[0]);
    runtime::OpenDataset& entry = datasets.entry_for(handle);
    if (!is_for(entry, library, handle)) [[unlikely]]
        entry = {&library, static_cast<uint64_t>(handle), load(library.epoch), look_up(library, datasets, handle)};
    return {&entry, function.extent == Extent::chunk ? chunk_bytes(library, handle, function, arguments)
                                                     : selected_bytes(library, handle, arguments)};
}

runtime::Dataset* flushed_by(const Library& library, runtime::ThreadDatasets& datasets, Word word) {
    const Handle handle = handle_in(library, word);
    const runtime::OpenDataset& entry = datasets.entry_for(handle);
    return is_for(entry, library, handle) ? entry.dataset : nullptr;
}

} // namespace iogauge::intercept::datasets::hdf5
