package io.github.namedlock.internal.jobs;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.HelperSession;
import io.github.namedlock.internal.server.Spelling;
import java.time.Duration;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What jobs need from the node that they run on. */
public interface JobNode {

  String name();

  /** Has a session for markers opened, and kept open. */
  void connect();

  @Nullable HelperSession session();

  /** Zero if there is no session. */
  Duration sessionAge();

  /** Known once there has been a session. */
  Spelling spelling();

  /** Like {@link System#nanoTime}: it does not step with the wall clock. */
  long nanoTime();

  /** Runs work that may block. */
  void execute(Runnable work);

  <E> void fire(E event, BiConsumer<NamedLockListener, E> method);
}
