// Ends each line with std::endl, which flushes. Mended, it writes '\n' to a stream with a large buffer.
#include "pair.h"

#include <fstream>
#include <vector>

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    std::vector<char> buffer(mebibyte);
    std::ofstream output;
    if (is_mended)
        output.rdbuf()->pubsetbuf(buffer.data(), mebibyte);
    output.open("output");
    for (long step = 0; step < size; step++) {
        output << step << ' ' << step * step;
        if (is_mended)
            output << '\n';
        else
            output << std::endl;
    }
    output.close();
    return output.fail();
}
