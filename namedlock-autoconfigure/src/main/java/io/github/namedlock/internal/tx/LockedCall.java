package io.github.namedlock.internal.tx;

import io.github.namedlock.HeldLock;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockLostException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.core.Hold;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.core.Section;
import io.github.namedlock.internal.server.Names;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One call that has its locks. */
public final class LockedCall implements HeldLock {
  private final LockEngine engine;
  private final Section section;
  private final Pins pins;
  private final boolean endsWithCommit;
  private volatile boolean reportedLoss;

  LockedCall(LockEngine engine, Section section, Pins pins, Locker.Demarcation demarcation) {
    this.engine = engine;
    this.section = section;
    this.pins = pins;
    endsWithCommit = demarcation.endsWithCommit();
  }

  @Override
  public String name() {
    return section.name();
  }

  @Override
  public boolean isHeld() {
    return !section.isClosed() && section.firstLost() == null;
  }

  @Override
  public void assertHeld() {
    if (section.isClosed()) {
      throw new IllegalStateException("Lock " + Names.quote(name()) + " has been closed");
    }
    section.holds().forEach(LockedCall::assertNotLost);
  }

  static void assertNotLost(Hold hold) {
    if (hold.isLost()) {
      throw hold.lostException("Stop this work: another node may have the lock now.");
    }
  }

  /** Reads the lease clock one last time, because the JVM can pause between grant and start. */
  void checkBeforeStart() {
    Hold lost = section.firstLost();
    if (lost != null) {
      throw new NamedLockUnavailableException(
          "Lock "
              + lost.grant().name()
              + " was lost before the work could start, so it did not run: "
              + lost.grant().channel().failure().reason()
              + ".",
          null);
    }
  }

  /** Makes the current thread the owner, just before it starts the work. */
  public void attach() {
    engine.attach(section);
    checkBeforeStart();
  }

  /** The current thread stops owning the locks, as the work goes on elsewhere. */
  public void detach() {
    OpenTransactions.leave(section);
    section.detach();
  }

  /** Sets what stands in for an interrupt while no thread owns the locks. */
  public void onAbort(Consumer<NamedLockException> handler) {
    section.onAbort(handler);
  }

  @Override
  public void close() {
    exit(null);
  }

  /**
   * Releases the locks and waits for the server to confirm it.
   *
   * @param failure what the work threw, which a loss is added to and never replaces
   * @throws NamedLockLostException if there is no such failure and a lock was lost
   */
  public void exit(@Nullable Throwable failure) {
    OpenTransactions.leave(section);
    pins.keepForTransaction(section, false);
    NamedLockLostException lost = section.close(true, endsWithCommit && failure == null).join();
    if (lost != null && combine(failure, lost) != failure) {
      throw (NamedLockLostException) lost.fillInStackTrace();
    }
  }

  /**
   * Releases the locks without blocking.
   *
   * @return completes on a thread that must not be blocked: with the error to end in, or null
   */
  public CompletableFuture<@Nullable Throwable> exitLater(@Nullable Throwable failure) {
    return section
        .close(false, false)
        .thenApply(lost -> lost == null ? failure : combine(failure, lost));
  }

  /** After the exit, whether it ended in a loss or added one to the work's own failure. */
  public boolean reportedLoss() {
    return reportedLoss;
  }

  private Throwable combine(@Nullable Throwable failure, NamedLockLostException lost) {
    reportedLoss = true;
    if (failure == null) {
      return lost;
    }
    if (!(failure instanceof NamedLockLostException)) {
      failure.addSuppressed(lost);
    }
    return failure;
  }
}
