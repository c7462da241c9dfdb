import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Writes each number straight to the file. Mended, it writes through a BufferedOutputStream. */
public class Series {
    public static void main(String[] arguments) throws IOException {
        OutputStream file = new FileOutputStream("output");
        if (arguments[0].equals("mended")) {
            file = new BufferedOutputStream(file, 1 << 20);
        }
        long steps = Long.parseLong(arguments[1]);
        try (DataOutputStream output = new DataOutputStream(file)) {
            for (long step = 0; step < steps; step++) {
                output.writeDouble(Math.sqrt(step));
            }
        }
    }
}
