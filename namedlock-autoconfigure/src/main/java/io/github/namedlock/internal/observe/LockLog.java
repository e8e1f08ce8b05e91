package io.github.namedlock.internal.observe;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.server.BackgroundLog;
import io.github.namedlock.internal.server.Names;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Logs what locks and jobs do: what needs attention as a warning, the routine for debugging. */
public final class LockLog implements NamedLockListener {
  private static final BackgroundLog log = new BackgroundLog(LockLog.class);

  /** The labels of the jobs whose last run fell to an outage, which is then not reported again. */
  private final Set<String> inOutage = ConcurrentHashMap.newKeySet();

  @Override
  public void lost(LockEvent event) {
    log.warn(
        "Lost lock "
            + Names.quote(event.name())
            + " after "
            + event.duration().toMillis()
            + " ms: "
            + event.cause());
  }

  @Override
  public void commitRefused(LockEvent event) {
    log.warn("Rolled a transaction back because lock " + Names.quote(event.name()) + " was lost");
  }

  @Override
  public void busy(LockEvent event) {
    if (log.isDebugEnabled()) {
      log.debug("Lock " + Names.quote(event.name()) + " is busy: " + event.cause(), null);
    }
  }

  @Override
  public void runSkipped(RunEvent event) {
    runEnded(event);
  }

  @Override
  public void runEnded(RunEvent event) {
    boolean outage = event.outcome() == RunOutcome.UNAVAILABLE;
    boolean news = outage ? inOutage.add(event.label()) : event.outcome() == RunOutcome.BUSY;
    if (!outage) {
      inOutage.remove(event.label());
    }
    if (news) {
      log.warn(
          "Could not start the run of "
              + event.job()
              + " due at "
              + event.due()
              + ": "
              + (outage
                  ? "the server is unavailable. Further runs missed in this outage are logged at"
                      + " DEBUG"
                  : "its lock stayed busy"));
    } else if (log.isDebugEnabled()) {
      log.debug("Run of " + event.job() + " due at " + event.due() + ": " + event.outcome(), null);
    }
  }
}
