package io.github.namedlock.internal.core;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PollTimesTest {

  @Test
  void pollsAreTakenWhenDueInOrderAFewAtATimeAndWithRoomInBetween() {
    PollTimes times = new PollTimes();
    long now = System.nanoTime();
    List<LockQueue> queues =
        Stream.<LockQueue>generate(() -> new ExclusiveQueue(null, null, null)).limit(41).toList();
    times.add(queues.get(0), now + 5_000_000);
    queues.forEach(queue -> times.add(queue, now));

    assertThat(times.takeDue(now)).isEqualTo(queues.subList(1, 33));
    assertThat(times.takeDue(now + 1_000_000)).isEmpty();
    assertThat(times.takeDue(now + 2_000_000)).isEqualTo(queues.subList(33, 41));
    assertThat(times.takeDue(now + 5_000_000)).containsExactly(queues.get(0));
    assertThat(times.isEmpty()).isTrue();
  }
}
