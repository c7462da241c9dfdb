// Writes its nth argument's file with n * 2000 calls of 50 bytes, then reads 5000 bytes of the first in one call.
#include <fcntl.h>
#include <iogauge/states.h>
#include <unistd.h>

int main(int argc, char** argv) {
    static char block[5000];
    for (int index = 1; index < argc; ++index) {
        const int file = open(argv[index], O_CREAT | O_WRONLY, 0600);
        IOGAUGE_ENTER("<b>saving</b>");
        for (int call = 0; call < index * 2000; ++call)
            if (write(file, block, 50) != 50)
                return 1;
        IOGAUGE_EXIT("<b>saving</b>");
        close(file);
    }
    return read(open(argv[1], O_RDONLY), block, sizeof block) != sizeof block;
}
