package demoreel.names;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * Our declarations of the game's API. The adapter compiles against them alone, and its mixins are
 * checked against them, so they include every name that the adapter uses.
 */
record Declarations(Map<String, ClassNode> classes) {
    private static final String GAME = "net/minecraft/";

    List<Name> names() {
        List<Name> names = new ArrayList<>();
        for (ClassNode owner : classes.values()) {
            if (owner.name.startsWith(GAME)) {
                names.add(Name.ofClass(owner.name));
                owner.fields.stream()
                        .filter(field -> !has(field.access, Opcodes.ACC_SYNTHETIC))
                        .forEach(field -> names.add(new Name(owner.name, field.name, field.desc)));
                owner.methods.stream()
                        .filter(method -> !isCompilers(owner, method))
                        .forEach(one -> names.add(new Name(owner.name, one.name, one.desc)));
            }
        }
        return names;
    }

    /** The mappings list a method only under the first class to declare it. */
    Stream<Name> withThoseItMayOverride(Name name) {
        boolean overrides = name.descriptor().startsWith("(") && !name.member().equals("<init>");
        return overrides ? lineage(name.owner()).map(name::in) : Stream.of(name);
    }

    /** Whether the JDK declares this method. Such methods, like {@code close}, have no mapping. */
    static boolean isJavas(Name name) {
        if (!name.owner().startsWith("java/")) {
            return false;
        }
        try {
            return Arrays.stream(Class.forName(name.owner().replace('/', '.')).getMethods())
                    .anyMatch(method -> method.getName().equals(name.member())
                            && Type.getMethodDescriptor(method).equals(name.descriptor()));
        } catch (ClassNotFoundException impossible) {
            throw new AssertionError("The declarations were compiled against it", impossible);
        }
    }

    static boolean has(int access, int flag) {
        return (access & flag) != 0;
    }

    private Stream<String> lineage(String name) {
        ClassNode node = classes.get(name);
        if (node == null) {
            return Stream.of(name);
        }
        Stream<String> parents = Stream.concat(Stream.of(node.superName), node.interfaces.stream());
        return Stream.concat(Stream.of(name), parents.flatMap(this::lineage));
    }

    /**
     * Whether the compiler added this method, or it is a constructor that the adapter cannot call
     * because its class is abstract or an enum.
     */
    private static boolean isCompilers(ClassNode owner, MethodNode method) {
        return has(method.access, Opcodes.ACC_SYNTHETIC) || switch (method.name) {
            case "<clinit>" -> true;
            case "<init>" -> has(owner.access, Opcodes.ACC_ABSTRACT | Opcodes.ACC_ENUM);
            case "values", "valueOf" -> has(owner.access, Opcodes.ACC_ENUM);
            default -> false;
        };
    }
}
