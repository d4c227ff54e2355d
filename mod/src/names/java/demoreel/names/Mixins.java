package demoreel.names;

import static demoreel.names.Declarations.has;
import static org.objectweb.asm.Opcodes.ACC_STATIC;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AnnotationNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Checks the mixins against the declarations. No compiler checks their targets' names. */
final class Mixins {
    private static final String CALLBACK =
            "org/spongepowered/asm/mixin/injection/callback/CallbackInfo";
    /** Every method has these injection points. Others need code that the mappings do not show. */
    private static final Set<String> SURE_POINTS = Set.of("HEAD", "RETURN");

    private final List<String> faults = new ArrayList<>();
    private final ClassNode mixin;
    private final ClassNode target;

    private Mixins(ClassNode mixin, ClassNode target) {
        this.mixin = mixin;
        this.target = target;
    }

    static List<String> faults(Collection<ClassNode> adapter, Declarations declarations) {
        List<String> faults = new ArrayList<>();
        for (ClassNode node : adapter) {
            for (AnnotationNode mark : marks(node.visibleAnnotations, node.invisibleAnnotations)) {
                if (kindOf(mark).equals("Mixin")) {
                    String target = ((Type) value(mark, "value")).getInternalName();
                    faults.addAll(new Mixins(node, declarations.classes().get(target)).check());
                }
            }
        }
        return faults;
    }

    private List<String> check() {
        for (FieldNode field : mixin.fields) {
            if (!marks(field.visibleAnnotations, field.invisibleAnnotations).isEmpty()) {
                requireField(field.name, field.desc, field.access);
            }
        }
        for (MethodNode method : mixin.methods) {
            for (var mark : marks(method.visibleAnnotations, method.invisibleAnnotations)) {
                switch (kindOf(mark)) {
                    case "Inject" -> checkHook(method, mark);
                    case "Accessor" -> checkAccessor(method, (String) value(mark, "value"));
                    case "Invoker" ->
                            requireMethod(value(mark, "value") + method.desc, method.access);
                    default -> fault("uses @%s, which this check does not know", kindOf(mark));
                }
            }
        }
        return faults;
    }

    private void checkHook(MethodNode handler, AnnotationNode inject) {
        String hooked = (String) value(inject, "method");
        Object point = value((AnnotationNode) value(inject, "at"), "value");
        if (!SURE_POINTS.contains(point)) {
            fault("hooks %s at %s, which the mappings cannot vouch for", hooked, point);
        }
        if (cancels(handler) && !Boolean.TRUE.equals(value(inject, "cancellable"))) {
            fault("cancels %s, but is not cancellable", hooked);
        }
        if (requireMethod(hooked, handler.access)) {
            String arguments = hooked.substring(hooked.indexOf('('), hooked.indexOf(')'));
            String callback = hooked.endsWith(")V") ? CALLBACK : CALLBACK + "Returnable";
            String wanted = arguments + "L" + callback + ";)V";
            if (!handler.desc.equals(wanted)) {
                fault("hooks %s with %s, which should be %s", hooked, handler.desc, wanted);
            }
        }
    }

    private void checkAccessor(MethodNode accessor, String field) {
        Type[] given = Type.getArgumentTypes(accessor.desc);
        Type type = given.length == 0 ? Type.getReturnType(accessor.desc) : given[0];
        requireField(field, type.getDescriptor(), accessor.access);
    }

    private void requireField(String name, String descriptor, int access) {
        require(name + " " + descriptor, access, target.fields.stream()
                .filter(field -> field.name.equals(name) && field.desc.equals(descriptor))
                .map(field -> field.access));
    }

    private boolean requireMethod(String signature, int access) {
        return require(signature, access, target.methods.stream()
                .filter(method -> signature.equals(method.name + method.desc))
                .map(method -> method.access));
    }

    private boolean require(String member, int access, Stream<Integer> declared) {
        boolean isStatic = has(access, ACC_STATIC);
        boolean found = declared.anyMatch(theirs -> has(theirs, ACC_STATIC) == isStatic);
        if (!found) {
            fault("needs %s%s, which %s does not declare",
                    isStatic ? "static " : "", member, target.name);
        }
        return found;
    }

    private void fault(String format, Object... values) {
        faults.add(mixin.name + " " + format.formatted(values));
    }

    private static boolean cancels(MethodNode handler) {
        return Arrays.stream(handler.instructions.toArray())
                .anyMatch(step -> step instanceof MethodInsnNode call
                        && call.owner.startsWith(CALLBACK)
                        && Set.of("cancel", "setReturnValue").contains(call.name));
    }

    private static List<AnnotationNode> marks(
            List<AnnotationNode> some, List<AnnotationNode> more) {
        return Stream.of(some, more).filter(list -> list != null).flatMap(List::stream).toList();
    }

    private static String kindOf(AnnotationNode mark) {
        return mark.desc.substring(mark.desc.lastIndexOf('/') + 1, mark.desc.length() - 1);
    }

    /**
     * Reads an annotation's value, or null if it is missing. An array must have just one value,
     * which is returned.
     */
    private static Object value(AnnotationNode mark, String name) {
        for (int at = 0; at < mark.values.size(); at += 2) {
            if (mark.values.get(at).equals(name)) {
                Object value = mark.values.get(at + 1);
                if (value instanceof List<?> several && several.size() != 1) {
                    throw new IllegalArgumentException(
                            "Give each @" + kindOf(mark) + " one " + name);
                }
                return value instanceof List<?> one ? one.getFirst() : value;
            }
        }
        return null;
    }
}
