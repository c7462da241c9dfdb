// One loaded copy of HDF5, NetCDF or PnetCDF, and the questions that it is asked after a call has succeeded. Nothing
// here needs their headers, so any version works.
#pragma once

#include "library/intercept/datasets/functions.hpp"
#include "library/loader/loaded_object.hpp"
#include "library/runtime/datasets.hpp"

#pragma GCC visibility push(hidden)
namespace iogauge::intercept::datasets {

using Word = uintptr_t;
// No measured function has more arguments, and none has one of floating point.
using Arguments = std::array<Word, 10>;

struct Library {
    static constexpr size_t most_questions = 24;

    DatasetLibrary kind = DatasetLibrary::hdf5;
    void* marker = nullptr; // a function that every version has
    std::array<void*, most_questions> questions{};
    bool has_short_handles = false; // HDF5's have 32 bits before version 1.10.
    bool is_asked_for_version = false;
    uint64_t epoch = 0;
    uint64_t opens = 0;       // of files, after each of which a dataset may have another layout
    uint32_t search_debt = 0; // see `ask_name` in hdf5.cpp
    Library* next = nullptr;

    // Calls a function that the library must have. Its arguments and result are integers or pointers.
    template <class Result = int, class Question, class... Values>
    Result ask(Question question, Values... values) const {
        return reinterpret_cast<Result (*)(Values...)>(questions[static_cast<size_t>(question)])(values...);
    }
    template <class Question>
    [[nodiscard]] bool has(Question question) const {
        return questions[static_cast<size_t>(question)] != nullptr;
    }
};

// Declares `Question` and `question_names` from one list of a library's functions.
#define IOGAUGE_QUESTION_VALUE(name) name,
#define IOGAUGE_QUESTION_NAME(name) #name,
#define IOGAUGE_DECLARE_QUESTIONS(list)                                                                                \
    enum Question : uint8_t { list(IOGAUGE_QUESTION_VALUE) };                                                          \
    constexpr char question_names[][32] = {list(IOGAUGE_QUESTION_NAME)};                                               \
    static_assert(std::size(question_names) <= Library::most_questions)

// What a successful transfer moved. `open->dataset` is null if the recording has no space for it.
struct Moved {
    runtime::OpenDataset* open = nullptr;
    uint64_t bytes = 0;
};

// The file that a library was given under this name, whatever the working directory has become since.
runtime::File* file_named(runtime::Thread& thread, const char* name);
void note_file_name(runtime::Thread& thread, const char* name);

// `find_questions` looks the library's functions up, and is false if one that is needed is missing. `flushed_by` is
// asked before the call, and is null if that is not to be counted.
namespace hdf5 {
bool find_questions(Library& library, const LoadedObject& object);
Moved describe(Library& library, runtime::ThreadDatasets& datasets, Function function, const Arguments& arguments);
runtime::Dataset* flushed_by(Library& library, runtime::ThreadDatasets& datasets, Action action, Word handle);
// For the actions from `create_anonymous` on.
void note_naming(Library& library, runtime::ThreadDatasets& datasets, Action action, Word handle);
} // namespace hdf5

namespace netcdf {
bool find_questions(Library& library, const LoadedObject& object);
Moved describe(Library& library, runtime::ThreadDatasets& datasets, Function function, const Arguments& arguments);
runtime::Dataset* flushed_by(const Library& library, runtime::ThreadDatasets& datasets, Word handle);
} // namespace netcdf

// Whether the layout is to be asked for, which it is once after each open of a file.
inline bool needs_layout(runtime::Dataset* dataset, const Library& library) {
    const uint64_t opens = load(library.opens) + 1;
    return dataset && std::exchange(dataset->opens_at_layout, opens) != opens;
}

inline bool is_for(const runtime::OpenDataset& entry, const Library& library, uint64_t handle) {
    return entry.library == &library && entry.handle == handle && entry.epoch == load(library.epoch);
}

} // namespace iogauge::intercept::datasets
#pragma GCC visibility pop
