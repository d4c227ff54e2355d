package demoreel.names;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;

/** Reads a folder of compiled classes. */
final class Classes {
    private static final int VERSION_AT = 4;

    private Classes() {}

    static Map<String, ClassNode> read(Path folder) throws IOException {
        Map<String, ClassNode> classes = new TreeMap<>();
        for (Path file : files(folder, ".class")) {
            // Debian 12's ASM refuses Java 21's version number, though the format has not changed.
            ByteBuffer bytes =
                    ByteBuffer.wrap(Files.readAllBytes(file)).putInt(VERSION_AT, Opcodes.V17);
            ClassNode node = new ClassNode();
            new ClassReader(bytes.array()).accept(node, 0);
            classes.put(node.name, node);
        }
        return classes;
    }

    static Iterable<Path> files(Path folder, String ending) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(file -> file.toString().endsWith(ending)).toList();
        }
    }
}
