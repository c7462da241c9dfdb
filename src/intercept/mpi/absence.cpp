// Answers for a program that has found a wrapper by probing, and has no MPI behind it.
#include "intercept/mpi/rules.hpp"

#include <ctime>
#include <string_view>
#include <unistd.h>

namespace iogauge::intercept::mpi {
namespace {

constexpr int some_error = 15; // MPI_ERR_OTHER in MPICH, and an error class in every MPI

int put(int* result, int value) {
    if (result)
        *result = value;
    return 0;
}

int put_text(char* result, int* length, std::string_view text) {
    if (result)
        *std::copy(text.begin(), text.end(), result) = '\0';
    return put(length, static_cast<int>(text.size()));
}

double seconds() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

} // namespace

int answer_without_mpi(Symbol symbol, const Arguments& arguments) {
    const std::string_view name = name_of({symbol.index, false});
    if (name == "MPI_Init_thread")
        put(reinterpret_cast<int*>(arguments[3]), 0);
    if (name == "MPI_Comm_rank" || name == "MPI_Comm_size")
        put(reinterpret_cast<int*>(arguments[1]), name == "MPI_Comm_size" ? 1 : 0);
    return some_error;
}

// These are not counted. A program that has found one of the wrappers expects to find them too.
// NOLINTBEGIN(bugprone-macro-parentheses): the parameters and the arguments bring their own
#define IOGAUGE_FORWARD(Result, name, parameters, arguments, answer)                                                   \
    extern "C" IOGAUGE_EXPORT Result name parameters {                                                                 \
        static constinit void* common = nullptr;                                                                       \
        void* next = route_of(common, #name, __builtin_return_address(0)).next;                                        \
        return next ? reinterpret_cast<decltype(&name)>(next) arguments : (answer);                                    \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define IOGAUGE_QUERY(Result, name, ...)                                                                               \
    IOGAUGE_FORWARD(Result, MPI_##name, __VA_ARGS__)                                                                   \
    IOGAUGE_FORWARD(Result, PMPI_##name, __VA_ARGS__)

// clang-format off
IOGAUGE_QUERY(int, Initialized, (int* flag), (flag), put(flag, 0))
IOGAUGE_QUERY(int, Finalized, (int* flag), (flag), put(flag, 0))
IOGAUGE_QUERY(int, Query_thread, (int* level), (level), put(level, 0))
IOGAUGE_QUERY(int, Is_thread_main, (int* flag), (flag), put(flag, 1))
IOGAUGE_QUERY(int, Get_version, (int* version, int* part), (version, part), put(version, 0) + put(part, 0))
IOGAUGE_QUERY(int, Get_library_version, (char* text, int* length), (text, length), put_text(text, length, "no MPI"))
IOGAUGE_QUERY(int, Get_processor_name, (char* text, int* length), (text, length), put_text(text, length, "localhost"))
IOGAUGE_QUERY(int, Error_class, (int error, int* result), (error, result), put(result, error))
IOGAUGE_QUERY(int, Error_string, (int error, char* text, int* length), (error, text, length),
              put_text(text, length, "no MPI library is loaded"))
IOGAUGE_QUERY(double, Wtime, (), (), seconds())
IOGAUGE_QUERY(double, Wtick, (), (), 1e-9)
// MPICH has these two as macros that do the same.
IOGAUGE_QUERY(Word, Comm_f2c, (Word comm), (comm), comm)
IOGAUGE_QUERY(Word, Comm_c2f, (Word comm), (comm), comm)
// Its PMPI_ name is how a real MPI is recognised.
IOGAUGE_FORWARD(int, MPI_Type_size, (Word type, int* size), (type, size), put(size, 0) + some_error)
// clang-format on

} // namespace iogauge::intercept::mpi
