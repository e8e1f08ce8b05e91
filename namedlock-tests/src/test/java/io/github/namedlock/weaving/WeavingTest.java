package io.github.namedlock.weaving;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.ChildJvm;
import io.github.namedlock.testkit.Server;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Runs tests in child JVMs where their beans are woven, by the agent and by the compiler. Those
 * take both cores, so nothing else runs beside them.
 */
@Isolated
@Execution(ExecutionMode.SAME_THREAD)
@Timeout(value = 10, unit = TimeUnit.MINUTES)
@Tag("any-boot")
@Tag("any-server")
@Tag("slow")
class WeavingTest {

  private static final String ROOT = "io.github.namedlock.";

  private static final List<String> TESTS =
      List.of(
          "assembly.BeanStylesTest",
          "weaving.WovenMethodChecks",
          "weaving.WovenAdviceChecks",
          "weaving.WovenContextChecks",
          "methods.AsynchronousTest",
          "methods.KotlinTest");

  /** How the names of the classes that are woven begin. */
  private static final List<String> WOVEN =
      List.of(
          "assembly.Workers",
          "assembly.Kotlin",
          "weaving.Woven",
          "methods.Asynchronous",
          "methods.Suspending");

  private static final List<String> CLASS_PATH =
      List.of(System.getProperty("java.class.path").split(File.pathSeparator, -1));

  @TempDir Path folder;

  @TestFactory
  Stream<DynamicTest> underTheAgent() throws Exception {
    return withAgent("", TESTS);
  }

  @TestFactory
  Stream<DynamicTest> underAnAgentThatExcludesTheAspect() throws Exception {
    return withAgent(
        "<exclude within='" + ROOT + "internal.method.LockAspect'/>",
        List.of("weaving.WovenWithoutAspectChecks"));
  }

  private Stream<DynamicTest> withAgent(String aspects, List<String> tests) throws Exception {
    String includes =
        WOVEN.stream()
            .map(start -> "<include within='%1$s* || %1$s*.*'/>".formatted(ROOT + start))
            .collect(Collectors.joining());
    Files.writeString(
        Files.createDirectory(folder.resolve("META-INF")).resolve("aop.xml"),
        "<aspectj><weaver>%s</weaver><aspects>%s</aspects></aspectj>".formatted(includes, aspects));
    return run(List.of("-javaagent:" + onClassPath("aspectjweaver")), tests);
  }

  @TestFactory
  Stream<DynamicTest> compiledWithTheAspect(@TempDir Path plain) throws Exception {
    Path compiled = Path.of(getClass().getProtectionDomain().getCodeSource().getLocation().toURI());
    try (Stream<Path> files = Files.walk(compiled)) {
      for (Path file : files.map(compiled::relativize).toList()) {
        String name = file.toString().replace(File.separatorChar, '.');
        if (WOVEN.stream().anyMatch(start -> name.startsWith(ROOT + start))) {
          Files.createDirectories(plain.resolve(file).getParent());
          Files.copy(compiled.resolve(file), plain.resolve(file));
        }
      }
    }
    String all = String.join(File.pathSeparator, CLASS_PATH);
    String aspects =
        onClassPath("namedlock-autoconfigure") + File.pathSeparator + onClassPath("spring-aspects");
    try (ChildJvm compiler =
        new ChildJvm(
            List.of(
                "-cp",
                onClassPath("aspectjtools"),
                "org.aspectj.tools.ajc.Main",
                "-17",
                "-Xlint:ignore",
                "-classpath",
                all,
                "-aspectpath",
                aspects,
                "-inpath",
                plain.toString(),
                "-d",
                folder.toString()),
            line -> {})) {
      assertThat(compiler.awaitEnd()).as(compiler::lastOutput).isZero();
    }
    return run(List.of(), TESTS);
  }

  private static String onClassPath(String artifact) {
    return CLASS_PATH.stream().filter(entry -> entry.contains(artifact)).findFirst().orElseThrow();
  }

  /** With the folder first on the class path. */
  private Stream<DynamicTest> run(List<String> options, List<String> tests)
      throws InterruptedException {
    List<String> arguments = new ArrayList<>(options);
    arguments.addAll(
        List.of(
            "-Dwoven=true",
            "-Xmx512m",
            "-cp",
            folder + File.pathSeparator + String.join(File.pathSeparator, CLASS_PATH),
            TestRunner.class.getName()));
    tests.forEach(test -> arguments.add(ROOT + test));
    Server server = ServerTest.SHARED;
    Map<String, String> variables =
        Map.of(
            "NAMEDLOCK_URL",
            server.url(),
            "NAMEDLOCK_USER",
            server.user(),
            "NAMEDLOCK_PASSWORD",
            server.password());
    List<DynamicTest> results = new ArrayList<>();
    try (ChildJvm child = new ChildJvm(arguments, variables, line -> add(line, results))) {
      assertThat(child.awaitEnd()).as(child::lastOutput).isZero();
      assertThat(results).as(child::lastOutput).hasSizeGreaterThanOrEqualTo(tests.size());
    }
    return results.stream();
  }

  private static void add(String line, List<DynamicTest> results) {
    if (!line.startsWith(TestRunner.RESULT)) {
      System.out.println(line);
      return;
    }
    String[] parts = line.substring(TestRunner.RESULT.length()).split("\t", -1);
    String failure = new String(Base64.getDecoder().decode(parts[1]), StandardCharsets.UTF_8);
    results.add(
        DynamicTest.dynamicTest(parts[0], () -> assertThat(failure).as(parts[0]).isEmpty()));
  }
}
