package io.github.namedlock.kinds;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.github.namedlock.JobOptions;
import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedJob;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.support.App;
import io.github.namedlock.support.Kind;
import io.github.namedlock.support.ServerTest;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.scheduling.annotation.Scheduled;

@SuppressWarnings({"UnusedMethod", "UnusedVariable"})
class BadKindTest extends ServerTest {

  static class FromProperty {
    @MysqlNamedLock(value = "a", permits = "${permits}")
    void work() {}
  }

  static class PermitsAndMode {
    @MysqlNamedLock(value = "a", permits = "2", mode = LockMode.READ)
    void work() {}
  }

  static class Reading {
    @MysqlNamedLock(value = "prices:#{#shop}", mode = LockMode.READ)
    void work(long shop) {}
  }

  static class Exclusive {
    @MysqlNamedLock("Prices:#{#id + 1}")
    void work(int id) {}
  }

  static class TwoLimits {
    @MysqlNamedLock(value = "a", permits = "2")
    void work() {}

    @MysqlNamedLock(value = "a", permits = "3")
    void other() {}
  }

  static class Upgrade {
    @MysqlNamedLock(value = "a", mode = LockMode.READ)
    void read() {
      work();
    }

    @MysqlNamedLock(value = "a", mode = LockMode.WRITE)
    void work() {}
  }

  static class ReadInWrite {
    @MysqlNamedLock(value = "a", mode = LockMode.READ)
    void read() {}

    @MysqlNamedLock(value = "a", mode = LockMode.WRITE)
    void work() {
      read();
    }
  }

  static class SplitWithPermits {
    @Scheduled(fixedRate = 1000)
    @NamedJob(partitions = "4")
    @MysqlNamedLock(value = "a", permits = "2")
    void work() {}
  }

  static class LeadsEarly {
    LeadsEarly(NamedLocks locks) {
      locks.lead("a", () -> {});
    }
  }

  private App inProcess(Class<?>... beans) {
    return app(beans).with("namedlock.mode=in-process", "namedlock.prefix=" + database);
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "-1", "257", "many", "", "2.5", "99999999999"})
  void aBadNumberOfPermitsStopsStartUp(String permits) {
    assertThatThrownBy(inProcess(FromProperty.class).with("permits=" + permits)::start)
        .hasStackTraceContaining("FromProperty.work")
        .hasStackTraceContaining("from 1 to 256")
        .hasStackTraceContaining("Correct permits");
  }

  static Stream<Arguments> refusals() {
    return Stream.of(
        arguments(List.of(PermitsAndMode.class), "2 permits and mode READ"),
        arguments(List.of(Reading.class, Exclusive.class), "uses that name as a read/write lock"),
        arguments(
            List.of(LeadsEarly.class, ReadInWrite.class),
            "an annotation makes it a read/write lock"),
        arguments(List.of(TwoLimits.class), "a lock with 3 permits"),
        arguments(List.of(Upgrade.class), "a reader cannot ask to write"),
        arguments(List.of(SplitWithPermits.class), "neither permits nor a mode"));
  }

  @ParameterizedTest
  @MethodSource
  void refusals(List<Class<?>> beans, String message) {
    assertThatThrownBy(inProcess(beans.toArray(Class<?>[]::new))::start)
        .hasStackTraceContaining(message);
  }

  @Test
  void aWriterMayReadThroughThis() {
    assertThatCode(inProcess(ReadInWrite.class).start().get(ReadInWrite.class)::work)
        .doesNotThrowAnyException();
  }

  @Test
  void badOptionsAreRefusedWhereTheyAreMade() {
    for (int permits : new int[] {0, -1, 257}) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> LockOptions.defaults().withPermits(permits))
          .withMessage("permits must be from 1 to 256, but is " + permits);
    }
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Kind.READ.options.withPermits(2))
        .withMessageContaining("permits or a mode");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Kind.PERMIT.options.withMode(LockMode.WRITE))
        .withMessageContaining("permits or a mode");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> JobOptions.defaults().withPartitions(2).withLockOptions(Kind.READ.options))
        .withMessageContaining("partitions");
  }

  @ParameterizedTest
  @CsvSource({
    "EXCLUSIVE,PERMIT",
    "EXCLUSIVE,READ",
    "PERMIT,EXCLUSIVE",
    "PERMIT,WRITE",
    "READ,EXCLUSIVE",
    "WRITE,PERMIT"
  })
  void aNameThatIsInUseCannotBeTakenAsAnotherKind(Kind held, Kind wanted) {
    NamedLocks locks = app().start().locks();
    Runnable other =
        () -> locks.tryAcquire(List.of("a", "b"), wanted.options).orElseThrow().close();

    locks.run(
        "b",
        held.options,
        () -> {
          for (Throwable refusal : List.of(catchThrowable(other::run), inThread(other).failure())) {
            assertThat(refusal)
                .isExactlyInstanceOf(NamedLockException.class)
                .hasMessageContaining(":b' is in use on this node as");
          }
          assertThat(outsider.holder("b", held)).isNotNull();
        });

    eventually(() -> assertThat(outsider.holder("a", wanted)).isNull());
    other.run();
  }

  @Test
  void aNameThatAnAnnotationSpellsOutKeepsItsKindWhileNobodyUsesIt() {
    NamedLocks locks = inProcess(FromProperty.class).with("permits=4").start().locks();

    assertThatThrownBy(() -> locks.acquire("A"))
        .hasMessageContaining("an annotation makes it a lock with 4 permits");
    assertThatThrownBy(() -> locks.lead("a", () -> {}))
        .hasMessageContaining("an annotation makes it");
    locks.run("a", LockOptions.defaults().withPermits(4), locks::assertHeld);
  }
}
