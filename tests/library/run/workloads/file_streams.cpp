// Writes 1 MiB to "output" and reads it back.
#include <fstream>
#include <iostream>
#include <string>

int main() {
    {
        std::ofstream out("output");
        for (int line = 0; line < 16384; ++line)
            out << std::string(63, 'x') << '\n';
    }
    std::ifstream in("output");
    int lines = 0;
    for (std::string line; std::getline(in, line);)
        ++lines;
    std::cout << lines << " lines\n";
}
