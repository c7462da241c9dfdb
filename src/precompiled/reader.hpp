// Nearly every file of the reader includes these, and compiling them once saves a third of its build.
#include <algorithm>
#include <deque>
#include <filesystem>
#include <fmt/format.h>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>
