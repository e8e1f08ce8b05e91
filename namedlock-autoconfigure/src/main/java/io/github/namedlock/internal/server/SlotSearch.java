package io.github.namedlock.internal.server;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One request that tries to take some of a lock's slots, looks at others, and last of all looks at
 * the lock's own name, its gate. The order is what keeps readers and writers apart: a reader takes
 * a slot and then finds the gate open, while a writer takes the gate and then finds the slots free.
 * Whichever comes second sees the other.
 *
 * <p>Read the answers only once {@link #answered} has succeeded.
 */
public final class SlotSearch {

  private final List<LockName> wanted;
  private final List<LockName> watched;
  private final LeasedSession session;

  /** One for each wanted slot, then one for each watched slot, then those for the gate. */
  private final List<LockCommand> commands = new ArrayList<>();

  private final @Nullable ServerLock ownGate;
  private final LockCommand gateHolder;
  private final @Nullable LockCommand ownGateSession;
  private final LockCommand guard;
  private final CompletableFuture<Void> answered;
  private @Nullable List<ServerLock> granted;

  /**
   * Queues the request.
   *
   * @param ownGate the gate, if this node has it
   * @param force whether to take slots although the gate is in use
   */
  public SlotSearch(
      LockName gate,
      @Nullable ServerLock ownGate,
      boolean force,
      List<LockName> wanted,
      List<LockName> watched,
      LeasedSession session) {
    this.ownGate = ownGate;
    this.wanted = wanted;
    this.watched = watched;
    this.session = session;
    for (LockName slot : wanted) {
      commands.add(
          force || ownGate != null
              ? LockCommand.take(slot.onServer())
              : LockCommand.takeIfFree(slot.onServer(), gate.onServer()));
    }
    watched.forEach(slot -> commands.add(LockCommand.isFree(slot.onServer())));
    gateHolder = LockCommand.peek(gate.onServer());
    commands.add(gateHolder);
    // A session's id would prove nothing, because a restarted server gives the same ids out again.
    ownGateSession =
        ownGate == null ? null : LockCommand.peek(ownGate.session().connection().token());
    if (ownGateSession != null) {
      commands.add(ownGateSession);
    }
    guard = LockCommand.isFree(gate.guard());
    commands.add(guard);
    answered = session.submit(commands);
  }

  /** Fails with a {@link SessionFailure} if the server gave no answer. */
  public CompletableFuture<Void> answered() {
    return answered;
  }

  /** How many slots it tries to take. */
  public int takes() {
    return wanted.size();
  }

  /** How many slots it tries to take or looks at. */
  public int covers() {
    return wanted.size() + watched.size();
  }

  /** The gate that this node had when it was sent. */
  public @Nullable ServerLock ownGate() {
    return ownGate;
  }

  /** The slots that the session got, which must be released whether they are used or not. */
  public List<ServerLock> granted() {
    if (granted == null) {
      List<ServerLock> locks = new ArrayList<>();
      for (int i = 0; i < wanted.size(); i++) {
        if (commands.get(i).granted()) {
          locks.add(new ServerLock(wanted.get(i), session, commands.get(i), guard, answered));
        }
      }
      granted = locks;
    }
    return granted;
  }

  /** The slots that it found free and has not taken. */
  public List<LockName> free() {
    List<LockName> free = new ArrayList<>();
    for (int i = 0; i < wanted.size(); i++) {
      if (commands.get(i).answer() == 0) {
        free.add(wanted.get(i));
      }
    }
    for (int i = 0; i < watched.size(); i++) {
      if (commands.get(wanted.size() + i).answer() == 1) {
        free.add(watched.get(i));
      }
    }
    return free;
  }

  /** Whether no writer was committing, and the gate was free or else still this node's. */
  public boolean foundGateOpen() {
    return guard.answer() == 1
        && (ownGateSession == null
            ? gateHolder.answer() == 0
            : gateHolder.answer() != 0 && gateHolder.answer() == ownGateSession.answer());
  }
}
