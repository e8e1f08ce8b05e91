package io.github.namedlock.internal.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.InProcessServer;
import io.github.namedlock.internal.server.Lease;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.ServerSettings;
import io.github.namedlock.internal.server.Tap;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

class RunMarkersTest {

  private final InProcessServer server = new InProcessServer();
  private final List<LockCommand> answered = new CopyOnWriteArrayList<>();

  private LockClient client(LibraryThreads threads) {
    Tap tap =
        (commands, real) -> {
          real.accept(commands);
          answered.addAll(commands);
        };
    Lease lease = new Lease(Duration.ofSeconds(15));
    return new LockClient(
        new ServerSettings(() -> tap.around(server.open("")), lease, 8, () -> "node"), threads);
  }

  private static RunMarkers markers() {
    Timetable daily = new Timetable.Periodic(Duration.ofDays(1), false);
    return new RunMarkers("job", daily, Clock.systemUTC(), System::nanoTime);
  }

  @Test
  void aNodeThatComesAfterTheRunTakesNoName() {
    try (LibraryThreads threads = new LibraryThreads();
        LockClient first = client(threads);
        LockClient second = client(threads)) {
      Due due = new Due(Instant.now(), System.nanoTime());
      LeasedSession winner = first.connect().join();
      LeasedSession late = second.connect().join();
      RunMarkers won = markers();
      assertThat(won.claim(winner, due, true)).isNull();
      won.finish(winner, false);
      assertThat(winner.confirm()).isTrue();
      answered.clear();

      assertThat(markers().claim(late, due, true)).isEqualTo(RunOutcome.ELSEWHERE);

      assertThat(answered)
          .filteredOn(command -> command.kind() == LockCommand.Kind.TAKE)
          .hasSize(2)
          .noneMatch(LockCommand::granted);
    }
  }
}
