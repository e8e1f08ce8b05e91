package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

/** Old and new nodes meet in a rolling deploy, so these literals must never change. */
class NamesTest {
  private final Spelling caseSensitive = new Spelling("shop:", "", "");
  private final Spelling caseBlind = new Spelling("shop:", "JX", "jx");

  @Test
  void aNameThatBothServersAcceptGoesAsWritten() {
    assertThat(caseBlind.of("Job é 日本", true).onServer()).isEqualTo("shop:Job é 日本");
    assertThat(caseBlind.of("Job", false).onServer()).isEqualTo("Job");
    assertThat(caseBlind.of("x".repeat(59), true).onServer()).isEqualTo("shop:" + "x".repeat(59));
  }

  @Test
  void anyOtherNameBecomesAHeadAndADigest() {
    assertThat(caseSensitive.of("x".repeat(60), true).onServer())
        .isEqualTo("shop:xxxxxxxxxxxxxxxxxx~e90b7bfe274bdc4c9b2304c810eabd1af084e313");
    assertThat(caseBlind.of("X".repeat(60), true))
        .isEqualTo(caseSensitive.of("x".repeat(60), true));
    assertThat(caseSensitive.of("a😀", true).onServer())
        .isEqualTo("shop:a__~55d5848fb0239e2eb5e5dbc7c5dd34c2eec14237");
    assertThat(caseSensitive.of("a\nb", false).onServer())
        .isEqualTo("a_b~7e18f737311b2dc3b2f269dd78396b0351f14fb6");
  }

  @Test
  void helperNamesAreFixed() {
    LockName name = caseBlind.of("Job", true);
    assertThat(name.guard()).isEqualTo("\u001fgc2b8ed3ef62ae034");
    assertThat(name.permitSlots(256).get(255).onServer()).isEqualTo("\u001fpc2b8ed3ef62ae034:255");
    assertThat(name.readerSlots(64).get(0).onServer()).isEqualTo("\u001frc2b8ed3ef62ae034:0");
    assertThat(name.shadow()).isEqualTo("\u001fsc2b8ed3ef62ae034");
    assertThat(Names.newToken()).matches("\u001ft[0-9a-f]{16}").isNotEqualTo(Names.newToken());
    assertThat(NodeBadges.badge(42, "a é").stream().map(LockCommand::name))
        .containsExactly("\u001fn42:0:97", "\u001fn42:1:95", "\u001fn42:2:95");
  }

  @Test
  void aUserCannotSpellAHelperName() {
    String guard = caseSensitive.of("job", true).guard();
    assertThat(caseSensitive.of(guard, false).onServer()).doesNotContain("\u001f");
  }

  @Test
  void whatCannotBeALockIsRefused() {
    Names.check("x".repeat(4096));
    assertThatThrownBy(() -> Names.check("x".repeat(4097)))
        .hasMessageContaining("4096")
        .hasMessageContaining("4097");
    assertThatThrownBy(() -> Names.check("")).hasMessageContaining("empty");
    assertThatThrownBy(() -> Names.check("a" + "😀".charAt(0))).hasMessageContaining("surrogate");
  }

  @Test
  void quotedTextStaysOnItsLine() {
    assertThat(Names.quote("a\r\nb" + (char) 0x2028 + (char) 0x202e + "é"))
        .isEqualTo("'a\\u000d\\u000ab\\u2028\\u202eé'");
  }
}
