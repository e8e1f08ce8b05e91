package io.github.namedlock.tables;

import static io.github.namedlock.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.JobOptions;
import io.github.namedlock.JobRun;
import io.github.namedlock.NamedJobs;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.RunRecord;
import io.github.namedlock.RunRecord.State;
import io.github.namedlock.support.App;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What version 1 stored opens whole. Its keys are digests, so finding a row pins them too. */
class StoredFormatTest extends TablesTest {
  private static final Instant DUE = Instant.parse("2080-01-01T02:00:00Z");
  private static final String NODE = "shop@web-1/4711";

  private static Instant later(int micros) {
    return DUE.plus(micros, ChronoUnit.MICROS);
  }

  @Test
  void aDumpOfVersionOneOpens() {
    runScript("tables/dump-v1.sql");
    App node =
        at("P1DT1H")
            .with(
                "namedlock.tables=existing",
                "namedlock.prefix=shop:",
                "namedlock.jobs.keep-history=36500d")
            .start();
    NamedJobs jobs = jobs(node);
    JobOptions catchUp = JobOptions.defaults().withCatchUp(Duration.ofDays(2));
    jobs.schedule("mail", DAILY, catchUp, noting());
    jobs.schedule("report", DAILY, catchUp, noting());
    jobs.schedule("export", DAILY, noting());
    jobs.schedule("sync", once(), noting());
    jobs.schedule("invoices", DAILY, attempts(2).withId("billing").withPartitions(2), noting());

    assertThat(jobs.history("mail", 10))
        .containsExactly(
            new RunRecord(
                "mail",
                later(32_471),
                0,
                1,
                true,
                State.DONE,
                1,
                NODE,
                later(33_506),
                later(34_180),
                RunOutcome.RAN,
                null,
                null),
            new RunRecord(
                "mail",
                DUE,
                0,
                1,
                false,
                State.DONE,
                1,
                NODE,
                later(27_310),
                later(29_564),
                RunOutcome.RAN,
                null,
                null));
    assertThat(jobs.history("export", 10))
        .containsExactly(
            new RunRecord(
                "export",
                DUE,
                0,
                1,
                false,
                State.GIVEN_UP,
                1,
                NODE,
                later(5_618),
                later(7_799),
                RunOutcome.FAILED,
                "java.lang.IllegalStateException: Größe 請求 🧾\n",
                null));
    assertThat(node.locks().call("export", node.locks()::token)).isEqualTo(1_799_076_396_000_002L);

    // The waiting part is tried again. Neither the runs that are done nor the paused one are.
    eventually(
        () ->
            assertThat(jobs.history("billing", 10))
                .extracting(RunRecord::state)
                .containsExactly(State.DONE, State.DONE));
    awaitOutcome(RunOutcome.ELSEWHERE);
    node.close();
    assertThat(calls).containsExactly(new JobRun("billing", DUE, 2, 1, 2, false));
    assertThat(count("COUNT(*) FROM %s.namedlock_schedule"))
        .as("no schedule counts as new")
        .isEqualTo(4);
  }

  @Test
  void aNodeWithTablesAnswersTheRollCallUnderAFixedName() {
    jobs(node().start()).schedule("mail", DAILY, noting());
    String places =
        IntStream.range(0, 16)
            .mapToObj(
                place ->
                    "(IS_USED_LOCK(CONCAT(CHAR(31 USING ascii), 'm', LEFT(SHA2('%s:', 256), 16), ':"
                        + place
                        + "')) IS NOT NULL)")
            .collect(Collectors.joining(" + "));
    eventually(() -> assertThat(count(places)).isOne());
  }
}
