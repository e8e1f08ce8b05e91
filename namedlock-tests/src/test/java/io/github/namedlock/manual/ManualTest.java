package io.github.namedlock.manual;

import static io.github.namedlock.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.github.namedlock.Leadership;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.NamedLockStaleReadException;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.testkit.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;

/** What the manual shows compiles and runs. */
@Execution(ExecutionMode.SAME_THREAD)
class ManualTest extends ServerTest {
  private static final Path ROOT = Path.of("..");

  private static String read(String extension, String... places) throws IOException {
    StringBuilder text = new StringBuilder();
    for (String place : places) {
      try (Stream<Path> files = Files.walk(ROOT.resolve(place))) {
        for (Path file : files.filter(path -> path.toString().endsWith(extension)).toList()) {
          text.append(Files.readString(file));
        }
      }
    }
    return text.toString();
  }

  private static List<String> blocks(String language) throws IOException {
    return Pattern.compile("(?s)```" + language + "\n(.*?)```")
        .matcher(read(".md", "README.md", "docs"))
        .results()
        .map(block -> block.group(1))
        .toList();
  }

  private static String bare(String code) {
    return code.replaceAll("(?m)(^|\\s)//.*|\\s", "");
  }

  @Test
  void everyJavaExampleIsInCodeThatCompiles() throws IOException {
    String compiled = bare(read(".java", "namedlock-tests/src", "examples"));
    assertThat(blocks("java"))
        .hasSizeGreaterThan(8)
        .allSatisfy(
            block ->
                assertThat(bare(block).split(Pattern.quote("...}"), -1))
                    .allMatch(compiled::contains));
  }

  @Test
  void theExamplesRun() {
    outsider.createCounter();
    App app = app(Examples.Shop.class, Examples.Nightly.class, Examples.Billing.class).start();
    Examples.Shop shop = app.get(Examples.Shop.class);
    shop.sendMail();
    shop.reserve(42);
    shop.transfer(2, 1, 100);
    shop.byHand(7);
    app.get(Examples.Nightly.class).billEveryone();
    assertThat(outsider.total()).as("tenants billed under both locks").isEqualTo(2);
  }

  @Test
  void theExamplesOfJobsRun() {
    outsider.createCounter();
    App app = app(Examples.Shop.class, Examples.Jobs.class).start();
    Examples.Jobs examples = app.get(Examples.Jobs.class);
    NamedJobs jobs = app.get(NamedJobs.class);

    examples.addTenant("acme", "0 0 6 * * *");
    assertThat(jobs.runNow("report:acme").join()).isEqualTo(RunOutcome.RAN);
    examples.removeTenant("acme");
    assertThat(examples.mailNow()).isEqualTo(RunOutcome.RAN);
    assertThat(jobs.runNow("invoices").join()).isEqualTo(RunOutcome.RAN);
    assertThat(outsider.total()).isOne();
  }

  @Test
  void theExamplesOfTablesRun() {
    outsider.createCounter();
    App app = app(Examples.Stored.class).with("namedlock.tables=create").start();
    Examples.Stored examples = app.get(Examples.Stored.class);

    assertThat(app.get(NamedJobs.class).runNow("billing").join()).isEqualTo(RunOutcome.RAN);
    assertThat(outsider.total()).isOne();
    assertThat(examples.lookBack())
        .extracting(RunRecord::state)
        .containsExactly(RunRecord.State.DONE);
    examples.export((data, token) -> assertThat(token).isPositive(), "data");
  }

  @Test
  void theExamplesOfKindsRun() {
    outsider.createCounter();
    App app = app(Examples.Kinds.class, Examples.Outbox.class, Examples.Leading.class).start();
    Examples.Kinds examples = app.get(Examples.Kinds.class);

    assertThat(examples.render(1)).isEmpty();
    examples.exportPrices(1);
    examples.importPrices(1);

    eventually(() -> assertThat(outsider.total()).isOne());
    assertThat(app.get(Leadership.class).isLeader()).isTrue();
  }

  @Test
  void theExampleOfARefusalIsRefused() {
    outsider.createCounter();
    App app = app(Examples.Shop.class, Examples.Prices.class, Examples.Checkout.class).start();
    assertThatThrownBy(() -> app.get(Examples.Checkout.class).placeOrder(1))
        .isInstanceOf(NamedLockStaleReadException.class)
        .hasMessageContaining("placeOrder");
  }

  @Test
  void theScriptSharesItsLockWithTheApplication(@TempDir Path folder) throws Exception {
    assumeTrue(
        isMariaDb() && Files.exists(Path.of("/etc/debian_version")),
        "The client comes from Debian's MariaDB packages");
    Path client =
        Programs.fromPackages("usr/bin/mariadb", "mariadb-server-core", "mariadb-client-core");
    String mysql =
        "mysql() { '%s' --no-defaults -h%s -P%d -u%s -p'%s' \"$@\"; }\n"
            .formatted(client, server.host(), server.port(), server.user(), server.password());
    Path script = Files.writeString(folder.resolve("with-lock"), mysql + blocks("bash").get(0));
    Examples.Shop shop =
        app(Examples.Shop.class).with("namedlock.timeout=0").start().get(Examples.Shop.class);

    Process running =
        Programs.command(client, List.of())
            .command("bash", script.toString(), "sh", "-c", "echo working; read done")
            .start();
    closeLater(running::destroyForcibly);
    assertThat(running.inputReader(UTF_8).readLine()).isEqualTo("working");
    assertThatThrownBy(shop::compact)
        .isInstanceOf(NamedLockBusyException.class)
        .hasMessageContaining("'backup'");
    running.getOutputStream().close();
    running.waitFor();
    eventually(() -> assertThat(catchThrowable(shop::compact)).isNull());
  }
}
