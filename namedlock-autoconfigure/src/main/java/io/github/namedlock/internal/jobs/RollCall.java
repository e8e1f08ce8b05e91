package io.github.namedlock.internal.jobs;

import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.LockCommand;
import io.github.namedlock.internal.server.Names;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/**
 * Notices when another node with tables has gone, whose runs may need taking up. Each holds one of
 * a row of helper names, which the others look at with their heartbeats. So no node has to poll the
 * tables while nothing is going on. The names are a fixed format. The monitor guards the fields.
 */
final class RollCall {

  /** How many places to look at beyond the last that is taken, for nodes that come together. */
  private static final int SPARE = 16;

  private final Runnable onDeparture;

  /** The session in each place when last seen, or 0. */
  private List<Long> present = List.of();

  private CompletableFuture<?> lastLook = CompletableFuture.completedFuture(null);

  RollCall(Runnable onDeparture) {
    this.onDeparture = onDeparture;
  }

  /** Queues a heartbeat's work. */
  synchronized void look(HelperSession session, String prefix) {
    if (!lastLook.isDone()) {
      return;
    }
    String stem = Names.helper('m', prefix) + ":";
    List<LockCommand> commands = new ArrayList<>();
    int places = present.size() + SPARE;
    List<Integer> free =
        IntStream.range(0, places)
            .filter(place -> place >= present.size() || present.get(place) == 0)
            .limit(SPARE)
            .boxed()
            .toList();
    int own = present.indexOf(session.id());
    if (own < 0) {
      // Sessions that are opened together have ids that follow each other, and so do not collide.
      commands.add(LockCommand.take(stem + free.get(Math.floorMod(session.id(), SPARE))));
    } else if (own >= free.get(0) + SPARE) {
      // So many nodes have gone that a new one would not look as far as this place.
      commands.add(LockCommand.take(stem + free.get(0)));
    }
    List<LockCommand> peeks =
        IntStream.range(0, places).mapToObj(place -> LockCommand.peek(stem + place)).toList();
    commands.addAll(peeks);
    lastLook = session.submit(commands).thenRun(() -> note(peeks));
  }

  private synchronized void note(List<LockCommand> peeks) {
    List<Long> now = new ArrayList<>(peeks.stream().map(LockCommand::answer).toList());
    if (present.stream().anyMatch(id -> id != 0 && !now.contains(id))) {
      onDeparture.run();
    }
    while (!now.isEmpty() && now.get(now.size() - 1) == 0) {
      now.remove(now.size() - 1);
    }
    present = now;
  }
}
