/* Fetches records from all over a table. Mended, it loads the table and picks them in memory. */
#include "pair.h"

enum { record_size = 64 };

int main(int argc, char** argv) {
    read_arguments(argc, argv);
    const int fd = open_file("input", O_RDONLY);
    const off_t bytes = lseek(fd, 0, SEEK_END);
    unsigned char* table = malloc(is_mended ? bytes : record_size);
    if (is_mended)
        check(pread(fd, table, bytes, 0) == bytes, "pread");
    long sum = 0;
    for (long lookup = 0; lookup < size; lookup++) {
        const off_t offset = random() % (bytes / record_size) * record_size;
        if (!is_mended)
            check(pread(fd, table, record_size, offset) == record_size, "pread");
        sum += table[is_mended ? offset : 0];
    }
    printf("%ld\n", sum);
    free(table);
    return close(fd);
}
