package io.github.namedlock.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.NamedLocks;
import io.github.namedlock.testkit.Programs;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/** Class paths with today's library, or with that of an earlier commit in its place. */
final class Builds {
  static final String TODAY = System.getProperty("java.class.path");

  private static final String SOURCES = "namedlock-autoconfigure/src/main";

  /** It needs both Boot versions to compile, and adds only monitoring and Spring Integration. */
  private static final String EXTRAS = "NamedLockExtrasAutoConfiguration.java";

  private static final Map<String, String> BUILT = new HashMap<>();

  private Builds() {}

  static synchronized String of(String commit) throws IOException, URISyntaxException {
    if (!BUILT.containsKey(commit)) {
      BUILT.put(commit, build(commit));
    }
    return BUILT.get(commit);
  }

  private static String build(String commit) throws IOException, URISyntaxException {
    Path today = locationOf(NamedLocks.class);
    List<Path> classPath = new ArrayList<>();
    for (String entry : TODAY.split(File.pathSeparator, -1)) {
      // A class loader gives locations with their links resolved.
      classPath.add(new File(entry).getCanonicalFile().toPath());
    }
    assertThat(classPath.remove(today)).as("%s is on the class path", today).isTrue();

    Path folder = locationOf(Builds.class).resolveSibling("earlier").resolve(commit);
    FileSystemUtils.deleteRecursively(folder);
    export(commit, Files.createDirectories(folder));
    Path classes = folder.resolve("resources");
    compile(folder.resolve("java"), join(classPath), classes);
    classPath.add(classes);
    return join(classPath);
  }

  private static void export(String commit, Path folder) {
    String archive = folder.resolve("sources.tar").toString();
    try {
      Programs.run(
          new ProcessBuilder("git", "-C", "..", "archive", "-o", archive, commit + ":" + SOURCES));
    } catch (IllegalStateException e) {
      throw new AssertionError(
          "This test builds commit "
              + commit
              + ", which git cannot find. It needs a clone with its history: in a shallow one, run"
              + " git fetch --unshallow.",
          e);
    }
    Programs.run(new ProcessBuilder("tar", "-xf", archive, "-C", folder.toString()));
  }

  private static void compile(Path sources, String classPath, Path into) throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("-parameters", "-proc:none", "-nowarn", "-encoding", "UTF-8"));
    arguments.addAll(List.of("--release", "17", "-cp", classPath, "-d", into.toString()));
    try (Stream<Path> files = Files.walk(sources)) {
      files
          .map(Path::toString)
          .filter(file -> file.endsWith(".java") && !file.endsWith(EXTRAS))
          .forEach(arguments::add);
    }
    StringWriter messages = new StringWriter();
    PrintWriter out = new PrintWriter(messages);
    int status =
        ToolProvider.findFirst("javac")
            .orElseThrow()
            .run(out, out, arguments.toArray(String[]::new));
    assertThat(status).as("javac said: %s", messages).isZero();
  }

  private static Path locationOf(Class<?> type) throws URISyntaxException {
    return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
  }

  private static String join(List<Path> classPath) {
    return classPath.stream().map(Path::toString).collect(Collectors.joining(File.pathSeparator));
  }
}
