// Writes the file `small` a byte at a time, from functions with long signatures, and the file `mapped` through mmap.
#include <fcntl.h>
#include <map>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

namespace store {

using Index = std::map<std::string, std::vector<std::string>>;

template <class Content>
struct Archive {
    int file;

    [[nodiscard]] bool save(const Content& /*content*/, const std::map<std::string, Content>& /*older*/) const {
        for (int call = 0; call < 300'000; ++call)
            if (write(file, "x", 1) != 1)
                return false;
        return true;
    }

    bool operator<<(const Content& /*content*/) const { return write(file, "x", 1) == 1; }
    bool operator()(const Content& /*content*/) const { return write(file, "x", 1) == 1; }
};

} // namespace store

int main() {
    const store::Archive<store::Index> archive{open("small", O_CREAT | O_WRONLY, 0600)};
    constexpr size_t size = 4096;
    const int mapped = open("mapped", O_CREAT | O_RDWR, 0600);
    if (!archive.save({}, {}) || !(archive << store::Index()) || !archive({}) || ftruncate(mapped, size) != 0)
        return 1;
    void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, mapped, 0);
    if (bytes == MAP_FAILED)
        return 1;
    *static_cast<char*>(bytes) = 'x';
    return munmap(bytes, size);
}
