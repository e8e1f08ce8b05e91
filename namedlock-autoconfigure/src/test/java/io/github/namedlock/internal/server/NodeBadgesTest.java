package io.github.namedlock.internal.server;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one session can learn of the node behind another. */
class NodeBadgesTest extends SessionTest {

  @ParameterizedTest
  @ValueSource(strings = {"shop@host/42", "a@b/c@host/42", "a@b/7X@host/42"})
  void aNodesNameIsReadInFullWhateverItsApplicationIsCalled(String node) {
    onlooker.run(NodeBadges.badge(onlooker.id(), node));

    assertThat(new NodeBadges(() -> "reader@elsewhere/1").describe(session, onlooker.id()).node())
        .isEqualTo(node);
  }
}
