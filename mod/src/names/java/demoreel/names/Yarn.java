package demoreel.names;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads a checkout of FabricMC/yarn. Each line has a kind, an intermediary name, and a readable
 * name if that differs. A member's line ends with a descriptor in intermediary names. The
 * indentation shows which class a line belongs to.
 */
final class Yarn {
    private static final Pattern CLASS_IN_DESCRIPTOR = Pattern.compile("L([^;]+);");

    private final Map<String, String> classes = new HashMap<>();
    private final List<Name> members = new ArrayList<>();

    private record Owner(String intermediary, String named) {}

    static Set<Name> read(Path checkout) throws IOException {
        Yarn yarn = new Yarn();
        for (Path file : Classes.files(checkout.resolve("mappings"), ".mapping")) {
            yarn.readFile(file);
        }
        Set<Name> names = new HashSet<>();
        yarn.classes.values().forEach(name -> names.add(Name.ofClass(name)));
        yarn.members.forEach(member -> names.add(yarn.translate(member)));
        return names;
    }

    private void readFile(Path file) throws IOException {
        List<Owner> owners = new ArrayList<>();
        for (String line : Files.readAllLines(file)) {
            int depth = line.length() - line.stripLeading().length();
            String[] words = line.strip().split(" ");
            if (words[0].equals("CLASS")) {
                owners.subList(depth, owners.size()).clear();
                Owner owner = new Owner(words[1], words[words.length - 1]);
                if (depth > 0) {
                    Owner outer = owners.getLast();
                    owner = new Owner(
                            outer.intermediary + "$" + owner.intermediary,
                            outer.named + "$" + owner.named);
                }
                owners.add(owner);
                classes.put(owner.intermediary, owner.named);
            } else if (words[0].equals("FIELD") || words[0].equals("METHOD")) {
                String owner = owners.get(depth - 1).named;
                members.add(new Name(owner, words[words.length - 2], words[words.length - 1]));
            }
        }
    }

    private Name translate(Name member) {
        String descriptor = CLASS_IN_DESCRIPTOR.matcher(member.descriptor()).replaceAll(found -> {
            String named = classes.getOrDefault(found.group(1), found.group(1));
            return Matcher.quoteReplacement("L" + named + ";");
        });
        return new Name(member.owner(), member.member(), descriptor);
    }
}
