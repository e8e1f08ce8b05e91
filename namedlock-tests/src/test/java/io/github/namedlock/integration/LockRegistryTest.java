package io.github.namedlock.integration;

import static io.github.namedlock.support.Waits.eventually;
import static io.github.namedlock.support.Waits.inThread;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.autoconfigure.NamedLockExtrasAutoConfiguration;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.math.BigDecimal;
import java.util.ConcurrentModificationException;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.context.annotation.Configurations;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.integration.leader.Context;
import org.springframework.integration.leader.DefaultCandidate;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;
import org.springframework.util.ClassUtils;

@SuppressWarnings({"JavaUtilDate", "ArrayRecordComponent"})
class LockRegistryTest extends ServerTest {

  @Test
  void itsLocksBehaveLikeAnyReentrantLock() throws Throwable {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    UUID key = UUID.randomUUID();
    registry.executeLocked(
        key,
        () -> {
          assertThat(registry.obtain(key).tryLock()).isTrue();
          registry.obtain(key).unlock();
          assertThat(outsider.isFree(key.toString())).isFalse();
          assertThat(inThread(() -> registry.obtain(key).tryLock(50, MILLISECONDS)).result())
              .isFalse();
          assertThat(inThread(() -> registry.obtain(key).unlock()).failure())
              .isInstanceOf(IllegalMonitorStateException.class);
        });
    assertThat(outsider.isFree(key.toString())).isTrue();
  }

  @Test
  void interruptsAreThrownOrKeptAsLockPromises() {
    Lock lock = app().start().get(NamedLockRegistry.class).obtain("a");
    Thread.currentThread().interrupt();
    assertThatThrownBy(lock::lockInterruptibly).isInstanceOf(InterruptedException.class);
    assertThat(Thread.currentThread().isInterrupted()).isFalse();
    Thread.currentThread().interrupt();
    lock.lock();
    try {
      assertThat(Thread.interrupted()).isTrue();
      assertThat(outsider.isFree("a")).isFalse();
    } finally {
      lock.unlock();
    }
  }

  /** Its name comes after the library's, as that of Spring's own or another starter's does. */
  @AutoConfiguration
  static class Another {}

  @Test
  void anotherAutoConfigurationCanDefineItsRegistryFirst() {
    Stream<Class<?>> own =
        ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
            .filter(name -> name.startsWith("io.github.namedlock"))
            .map(name -> ClassUtils.resolveClassName(name, null));
    Class<?>[] all = Stream.concat(own, Stream.of(Another.class)).toArray(Class<?>[]::new);
    assertThat(Configurations.getClasses(AutoConfigurations.of(all)))
        .containsSubsequence(Another.class, NamedLockExtrasAutoConfiguration.class);
  }

  record Digest(byte[] bytes) {}

  @Test
  void aKeyWhoseTextCouldDifferForAnEqualKeyIsRefused() {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    Map.of(
            new Digest(new byte[1]),
            "Digest.bytes",
            new Object(),
            "java.lang.Object",
            new byte[1],
            "byte[]",
            List.of("a", new Date(0)),
            ".toInstant()",
            Set.of("a", "b"),
            "TreeSet")
        .forEach(
            (key, phrase) ->
                assertThatThrownBy(() -> registry.obtain(key))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining(phrase));
  }

  @Test
  void anyOtherKeyIsOneLockThatIsNamedByItsText() {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    Map<String, Object> keys =
        Map.of(
            "1.50", new BigDecimal("1.50"),
            "[b, a]", List.of("b", "a"),
            "{a=1, b=2}", new TreeMap<>(Map.of("a", 1, "b", 2)));
    for (String name : keys.keySet()) {
      Lock lock = registry.obtain(keys.get(name));
      assertThat(lock.tryLock()).isTrue();
      assertThat(outsider.isFree(name)).isFalse();
      lock.unlock();
    }
  }

  @Test
  void equalKeysGiveEqualLocks() {
    App node = app().start();
    NamedLockRegistry registry = node.get(NamedLockRegistry.class);
    assertThat(registry.obtain(List.of(1, 2)))
        .isEqualTo(registry.obtain(List.of(1, 2)))
        .hasSameHashCodeAs(registry.obtain(List.of(1, 2)))
        .isNotEqualTo(registry.obtain(List.of(2, 1)))
        .isNotEqualTo(new NamedLockRegistry(node.locks()).obtain(List.of(1, 2)))
        .hasToString("NamedLock '[1, 2]'");
  }

  private void lose(NamedLockRegistry registry, String key) {
    outsider.killHolder(key);
    eventually(
        () ->
            assertThatThrownBy(() -> registry.executeLocked(key, () -> {}))
                .hasMessageContaining("lost"));
  }

  @Test
  void eachUnlockAfterALossThrowsAndTheLockCanBeTakenAgain() {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    Lock lock = registry.obtain("a");
    assertThat(lock.tryLock()).isTrue();
    assertThat(lock.tryLock()).isTrue();
    lose(registry, "a");
    for (int i = 0; i < 2; i++) {
      assertThatThrownBy(lock::unlock)
          .isInstanceOf(ConcurrentModificationException.class)
          .hasCauseInstanceOf(NamedLockLostException.class);
    }
    assertThatThrownBy(lock::unlock).isInstanceOf(IllegalMonitorStateException.class);
    assertThat(lock.tryLock()).isTrue();
    assertThat(outsider.isFree("a")).isFalse();
    lock.unlock();
  }

  @Test
  void executeLockedReportsALoss() {
    NamedLockRegistry registry = app().start().get(NamedLockRegistry.class);
    assertThatThrownBy(() -> registry.executeLocked("a", () -> lose(registry, "a")))
        .isInstanceOf(ConcurrentModificationException.class)
        .hasCauseInstanceOf(NamedLockLostException.class);
  }

  @Test
  void aLeaderThatLosesItsLockStepsDownAndStandsAgain() {
    List<String> events = new CopyOnWriteArrayList<>();
    DefaultCandidate candidate =
        new DefaultCandidate("node", "leader") {
          @Override
          public void onGranted(Context context) {
            events.add("granted");
          }

          @Override
          public void onRevoked(Context context) {
            events.add("revoked");
          }
        };
    LockRegistryLeaderInitiator election =
        new LockRegistryLeaderInitiator(app().start().get(NamedLockRegistry.class), candidate);
    closeLater(election::destroy);
    election.start();
    eventually(() -> assertThat(events).containsExactly("granted"));
    outsider.killHolder("leader");
    eventually(() -> assertThat(events).containsExactly("granted", "revoked", "granted"));
    assertThat(outsider.isFree("leader")).isFalse();
  }
}
