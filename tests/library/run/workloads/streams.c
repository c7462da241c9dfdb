// Stream calls. Each form has a file of its own name; those that are read exist beforehand.
#include "workload.h"

#include <locale.h>
#include <wchar.h>

enum { lines = 1000, width = 10 };
static const char line[] = "123456789\n";

static FILE* open_stream(const char* path, const char* mode) {
    FILE* stream = fopen(path, mode);
    EXPECT(stream != NULL);
    return stream;
}

// The streams stay open, for exit to flush.
static void writes(void) {
    FILE* formatted = open_stream("fprintf", "w");
    FILE* blocks = open_stream("fwrite", "w");
    FILE* unlocked_blocks = open_stream("fwrite_unlocked", "w");
    FILE* strings = open_stream("fputs", "w");
    FILE* bytes = open_stream("fputc", "w");
    FILE* inline_bytes = open_stream("putc_unlocked", "w");
    FILE* wide_formatted = open_stream("fwprintf", "w");
    FILE* wide_strings = open_stream("fputws", "w");
    FILE* adopted = fdopen(create("fdopen"), "w");
    FILE* unbuffered = open_stream("unbuffered", "w");
    EXPECT(setvbuf(unbuffered, NULL, _IONBF, 0) == 0);
    for (int round = 0; round < lines; ++round) {
        EXPECT(fprintf(formatted, "%9d\n", round) == width && fprintf(unbuffered, "%9d\n", round) == width);
        EXPECT(fwrite(line, 5, 2, blocks) == 2 && fwrite_unlocked(line, 1, opaque(width), unlocked_blocks) == width);
        EXPECT(fputs(line, strings) >= 0 && fputs(line, adopted) >= 0);
        EXPECT(fwprintf(wide_formatted, L"%9d\n", round) == width && fputws(L"123456789\n", wide_strings) >= 0);
        for (int column = 0; column < width; ++column)
            EXPECT(fputc(line[column], bytes) != EOF && putc_unlocked(line[column], inline_bytes) != EOF);
    }
}

static void reads(void) {
    FILE* strings = open_stream("fgets", "r");
    FILE* blocks = open_stream("fread", "r");
    FILE* whole_lines = open_stream("getline", "r");
    FILE* bytes = open_stream("fgetc", "r");
    FILE* inline_bytes = open_stream("getc_unlocked", "r");
    FILE* formatted = open_stream("fscanf", "r");
    FILE* hesitant = open_stream("ungetc", "r");
    FILE* wide = open_stream("fgetws", "r");
    char text[32];
    wchar_t wide_text[32];
    char* grown = NULL;
    size_t room = 0;
    for (int round = 0; round < lines; ++round) {
        EXPECT(fgets(text, (int)opaque(sizeof text), strings) && strcmp(text, line) == 0);
        EXPECT(fread(text, 5, opaque(2), blocks) == 2 && getline(&grown, &room, whole_lines) == width);
        EXPECT(fscanf(formatted, "%9s%c", text, text + 16) == 2);
        EXPECT(ungetc(fgetc(hesitant), hesitant) == '1' && fgets(text, sizeof text, hesitant));
        EXPECT(fgetws(wide_text, (int)opaque(COUNT(wide_text)), wide) != NULL);
        for (int column = 0; column < width; ++column)
            EXPECT(fgetc(bytes) == line[column] && getc_unlocked(inline_bytes) == line[column]);
    }
    free(grown);
}

static void round_trip(void) {
    FILE* stream = open_stream("file", "w");
    for (int round = 0; round < lines; ++round)
        EXPECT(fprintf(stream, "%9d\n", round) == width);
    EXPECT(fclose(stream) == 0);
    stream = open_stream("file", "r");
    char text[32];
    int found = 0;
    while (fgets(text, sizeof text, stream))
        ++found;
    EXPECT(found == lines && fclose(stream) == 0);
}

static void multibyte(void) {
    EXPECT(setlocale(LC_ALL, "C.UTF-8") != NULL);
    FILE* stream = open_stream("file", "w");
    EXPECT(fputws(L"\u20ac\u20ac", stream) >= 0 && fclose(stream) == 0);
}

static void standard(void) {
    char text[32];
    EXPECT(scanf("%9s", text) == 1 && getchar() == '\n');
    EXPECT(printf("%s\n", text) == width && puts(text) >= 0 && putchar('x') == 'x');
    errno = ENOENT;
    perror("x");
}

static void reopens(void) {
    EXPECT(freopen("first", "w", stdout) && printf("%100d", 1) == 100);
    EXPECT(freopen("second", "w", stdout) && printf("%20d", 1) == 20 && fflush(stdout) == 0);
    EXPECT(dup2(create("third"), STDOUT_FILENO) == STDOUT_FILENO && printf("%3d", 1) == 3);
}

static void pipes(void) {
    FILE* stream = popen("cat > file", "w");
    EXPECT(stream && fprintf(stream, "%500d", 1) == 500 && pclose(stream) == 0);
    stream = popen("cat file", "r");
    char text[1000];
    EXPECT(stream && fread(text, 1, sizeof text, stream) == 500 && pclose(stream) == 0);
}

static void in_memory(void) {
    char text[100];
    FILE* stream = fmemopen(text, sizeof text, "w");
    EXPECT(stream && fprintf(stream, "%50d", 1) == 50 && fclose(stream) == 0);
}

int main(int argc, char** argv) {
    (void)argc;
    const struct Scenario all[] = {SCENARIO(writes),   SCENARIO(reads),   SCENARIO(round_trip), SCENARIO(multibyte),
                                   SCENARIO(standard), SCENARIO(reopens), SCENARIO(pipes),      SCENARIO(in_memory)};
    return perform(argv, all, COUNT(all));
}
