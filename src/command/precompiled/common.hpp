// Nearly every file of the command includes these, so they are compiled once. CLI11 stays out, because its global
// objects would then be compiled into every file.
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
