package demoreel.names;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Checks the game's names that the adapter uses: {@code ADAPTER DECLARATIONS LIST [YARN]}.
 *
 * <p>Given a checkout of the mappings, it looks each name up there, and rewrites the list if it
 * finds them all. Without a checkout, it checks that each name is in the list.
 */
public final class Check {
    private Check() {}

    public static void main(String[] arguments) throws IOException, InterruptedException {
        Declarations declarations = new Declarations(Classes.read(Path.of(arguments[1])));
        Path list = Path.of(arguments[2]);
        List<String> faults =
                Mixins.faults(Classes.read(Path.of(arguments[0])).values(), declarations);
        if (arguments.length == 3) {
            faults.addAll(unlisted(declarations, list));
        } else if (!Files.isDirectory(Path.of(arguments[3], "mappings"))) {
            faults.add(arguments[3]
                    + " has no mappings folder. Clone branch 1.21.1 of FabricMC/yarn.");
        } else {
            faults.addAll(unmapped(declarations, Yarn.read(Path.of(arguments[3]))));
            if (faults.isEmpty()) {
                write(list, declarations, commitOf(arguments[3]));
            }
        }
        faults.forEach(System.out::println);
        System.out.printf("%d names, %d faults%n", declarations.names().size(), faults.size());
        System.exit(faults.isEmpty() ? 0 : 1);
    }

    private static List<String> unmapped(Declarations declarations, Set<Name> mapped) {
        return declarations.names().stream()
                .filter(name -> declarations.withThoseItMayOverride(name)
                        .noneMatch(one -> mapped.contains(one) || Declarations.isJavas(one)))
                .map(name -> name + " is not in the mappings")
                .toList();
    }

    private static List<String> unlisted(Declarations declarations, Path list) throws IOException {
        Set<String> verified = Set.copyOf(Files.readAllLines(list));
        return declarations.names().stream()
                .filter(name -> !verified.contains(name.toString()))
                .map(name -> name + " has not been verified. Run: make -C mod names YARN=CHECKOUT")
                .toList();
    }

    private static void write(Path list, Declarations declarations, String commit)
            throws IOException {
        List<String> lines = new ArrayList<>(List.of(
                "# The game's names that the adapter uses. `make names YARN=...` wrote this,",
                "# having found each in FabricMC/yarn at " + commit + "."));
        declarations.names().stream().map(Name::toString).sorted().forEach(lines::add);
        Files.writeString(list, String.join("\n", lines) + "\n");
    }

    private static String commitOf(String checkout) throws IOException, InterruptedException {
        Process git = new ProcessBuilder(
                        "git", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty")
                .directory(Path.of(checkout).toFile())
                .start();
        String commit = git.inputReader().readLine();
        return git.waitFor() == 0 ? commit : "an unknown commit";
    }
}
