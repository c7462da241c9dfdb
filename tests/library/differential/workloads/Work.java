import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.BasicFileAttributeView;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Threads write files, and a child counts lines that it gets through a pipe. */
public class Work {
    /** Java finds fstatat64 and its relatives with dlsym, and offers a secure stream only if it has them all. */
    static void useSecureStream() throws IOException {
        try (DirectoryStream<Path> stream = Files.newDirectoryStream(Path.of("."))) {
            SecureDirectoryStream<Path> folder = (SecureDirectoryStream<Path>) stream;
            BasicFileAttributeView view = folder.getFileAttributeView(Path.of("part0"), BasicFileAttributeView.class);
            System.out.println("part0 has " + view.readAttributes().size() + " bytes");
            folder.move(Path.of("part1"), folder, Path.of("moved"));
            folder.deleteFile(Path.of("part2"));
        }
    }

    /** The test reads this name to be sure that Java runs on the C library that was meant. */
    static String nameOfLibc() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .map(line -> line.substring(line.lastIndexOf('/') + 1))
            .filter(name -> name.matches("libc[-.].*"))
            .findFirst()
            .orElseThrow();
    }

    public static void main(String[] arguments) throws Exception {
        List<FutureTask<Path>> parts = new ArrayList<>();
        for (String name : List.of("part0", "part1", "part2")) {
            FutureTask<Path> part = new FutureTask<>(() -> Files.writeString(Path.of(name), (name + "\n").repeat(100)));
            new Thread(part).start();
            parts.add(part);
        }
        try (OutputStream result = Files.newOutputStream(Path.of("result"))) {
            for (FutureTask<Path> part : parts) {
                Files.copy(part.get(), result);
            }
        }
        useSecureStream();
        Process child = new ProcessBuilder("wc", "-l").redirectError(ProcessBuilder.Redirect.INHERIT).start();
        try (OutputStream input = child.getOutputStream()) {
            Files.copy(Path.of("part0"), input);
        }
        String answer = new String(child.getInputStream().readAllBytes()).trim();
        System.out.println(parts.size() + " parts, child says " + answer + ", on " + nameOfLibc());
        System.exit(child.waitFor());
    }
}
