package io.github.namedlock.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import io.github.namedlock.internal.server.Spelling;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The local queue and the server must agree on which names are the same lock. */
class NameAgreementTest extends ServerTest {
  private static final List<String> LOOKALIKES =
      List.of(
          "aAáÁ",
          "iIİı",
          "sSßſẞ",
          "kKK",
          "σΣς",
          "ǆǅǄ",
          "ⴀႠ",
          "ꭰᎠ",
          "ⱥȺ",
          "жЖ",
          "ｚＺ",
          " \u00a0\t",
          "'\\\"?%",
          "\0\n\u001f",
          "😀😁",
          "𐐀𐐨");

  @Test
  void randomPairsOfNamesAreOneLockLocallyExactlyWhenTheyAreOnTheServer() {
    NamedLocks locks = app().start().locks();
    NamedLocks otherNode =
        app()
            .with(
                "spring.datasource.hikari.connection-init-sql=SET NAMES latin1, sql_mode ="
                    + " 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'")
            .start()
            .locks();
    Random random = new Random(20270102);
    Set<Boolean> seen = new HashSet<>();
    for (int i = 0; i < 400; i++) {
      String padding = random.nextInt(4) == 0 ? "x".repeat(48 + random.nextInt(8)) : "";
      List<int[]> shape =
          random
              .ints(1 + random.nextInt(2), 0, LOOKALIKES.size())
              .mapToObj(j -> LOOKALIKES.get(j).codePoints().toArray())
              .toList();
      String first = padding + pick(shape, random);
      String second = padding + pick(shape, random);
      try (HeldLock held = locks.acquire(first)) {
        boolean sameOnServer = !otherNode.isFree(second);
        // Re-entry is decided by the local queue alone, and the server would refuse a second grant.
        try (HeldLock again = locks.acquire(second, Duration.ZERO)) {
          assertThat(again.name().equals(held.name()))
              .as("%s and %s", first, second)
              .isEqualTo(sameOnServer);
          assertThat(
                  outsider.sql.queryForObject(
                      "SELECT IS_FREE_LOCK(?)", Integer.class, again.name()))
              .isZero();
        }
        seen.add(sameOnServer);
      }
    }
    assertThat(seen).containsOnly(true, false).hasSize(2);
  }

  private static String pick(List<int[]> shape, Random random) {
    return shape.stream()
        .map(choices -> Character.toString(choices[random.nextInt(choices.length)]))
        .collect(Collectors.joining());
  }

  @Test
  void everyCasedCharacterIsFoldedAsTheServerFoldsIt() {
    NamedLocks locks = app().start().locks();
    List<String> names = Spelling.casedCharacters().chars().mapToObj(Character::toString).toList();
    int distinctOnServer = 0;
    for (int from = 0; from < names.size(); from += 200) {
      String takes =
          names.subList(from, Math.min(names.size(), from + 200)).stream()
              .map(
                  name ->
                      "IF(IS_FREE_LOCK('%1$s'), GET_LOCK('%1$s', 0), 0)"
                          .formatted(database + "/" + name))
              .collect(Collectors.joining(","));
      distinctOnServer +=
          outsider
              .sql
              .queryForObject("SELECT CONCAT(" + takes + ") r", String.class)
              .replace("0", "")
              .length();
    }
    try (HeldLock all = locks.acquire(names, LockOptions.defaults().withTimeout(Duration.ZERO))) {
      assertThat(all.name().split(", ", -1)).hasSize(distinctOnServer);
    }
  }

  @Test
  void caseCountsOnMariaDbAndNotOnMysqlForLongNamesToo() {
    App node = app().start();
    for (String tail : List.of("", "x".repeat(100))) {
      hold(node, "Job" + tail);
      assertThat(node.locks().tryAcquire("job" + tail).map(this::closeLater).isPresent())
          .isEqualTo(isMariaDb());
    }
  }

  @Test
  void textThatLooksLikeSqlIsJustAName() {
    NamedLocks locks = app().start().locks();
    for (String name : List.of("a',0),RELEASE_ALL_LOCKS(),('", "\\", "{fn now()}?", "*/ --")) {
      locks.run(name, () -> assertThat(outsider.isFree(name)).isFalse());
    }
  }
}
