package io.github.namedlock.internal.core;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.github.namedlock.NamedLockListener;
import io.github.namedlock.internal.server.LeasedSession;
import io.github.namedlock.internal.server.LibraryThreads;
import io.github.namedlock.internal.server.LockClient;
import io.github.namedlock.internal.server.LockName;
import io.github.namedlock.internal.server.Names;
import io.github.namedlock.internal.server.ServerLock;
import io.github.namedlock.internal.server.ServerWait;
import io.github.namedlock.internal.server.SessionFailure;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The queue of every name on this node, and the one request per name that goes to the server.
 * Package-private methods are called inside a step. The {@link LockClient.Client} methods start
 * one.
 */
final class LockTable implements LockClient.Client {
  /** How long local waiters pass a lock among themselves before other nodes get their turn. */
  private static final long STRETCH_NANOS = MILLISECONDS.toNanos(20);

  final LockClient sessions;
  final Monitor monitor;
  final LibraryThreads threads;
  final Events events;

  private final int maxWaiters;
  private final Map<LockName, Entry> entries = new HashMap<>();

  LockTable(LockClient.Settings settings, int maxWaiters, LibraryThreads threads, Events events) {
    this.maxWaiters = maxWaiters;
    this.threads = threads;
    this.events = events;
    sessions = new LockClient(settings, threads, this);
    monitor = new Monitor(sessions::flush);
  }

  Collection<Entry> entries() {
    return entries.values();
  }

  /** Queues a claim. One that is not {@code patient} gets the lock only if it is free. */
  void enqueue(Waiter claim, boolean patient) {
    Entry entry = entries.computeIfAbsent(claim.name, Entry::new);
    if (entry.waiters.size() >= maxWaiters) {
      settle(
          claim,
          Refusal.busy(
              maxWaiters
                  + " callers on this node are waiting for it already, the limit of"
                  + " namedlock.max-waiters"));
      return;
    }
    entry.waiters.add(claim);
    if (entry.serverWait != null) {
      entry.serverWait.extendTo(claim.acquisition.deadline());
    }
    if (patient) {
      advance(entry);
    } else {
      expire(claim);
    }
  }

  /** Ends a claim's wait. Only a local holder or a fresh answer from the server makes it "busy". */
  void expire(Waiter claim) {
    Entry entry = entries.get(claim.name);
    if (entry != null && claim.isOpen() && claim.freshAsk == 0) {
      claim.freshAsk = entry.asks + 1;
      entry.overdue.add(claim);
      advance(entry);
    }
  }

  /** Takes an open claim out of its queue. */
  void refuse(Waiter claim, Refusal refusal) {
    Entry entry = entries.get(claim.name);
    if (entry != null && claim.isOpen()) {
      remove(entry, claim, refusal);
      advance(entry);
    }
  }

  private void remove(Entry entry, Waiter claim, Refusal refusal) {
    // A claim leaves at once from the tail, or in its time from near the head.
    if (entry.waiters.peekLast() == claim) {
      entry.waiters.removeLast();
    } else {
      entry.waiters.remove(claim);
    }
    entry.overdue.remove(claim);
    settle(claim, refusal);
  }

  private void settle(Waiter claim, Refusal refusal) {
    claim.refusal = refusal;
    monitor.then(claim.acquisition::claimSettled);
  }

  /** Ends a hold: the next local waiter gets the lock, or the server does. */
  void giveBack(LocalHold hold) {
    Entry entry = requireNonNull(entries.get(hold.name()));
    entry.holder = null;
    if (hold.announced) {
      monitor.after(() -> events.fire(hold.event(), NamedLockListener::released));
    }
    if (entry.waiters.isEmpty()
        || hold.isLost()
        || hold.isGuardOpen()
        || hold.grant.ageNanos() > STRETCH_NANOS) {
      entry.grant = null;
      release(entry, hold.grant, hold);
    } else {
      monitor.after(() -> hold.released.complete(true));
    }
    advance(entry);
  }

  /** Does whatever the entry's state calls for. Every change to an entry ends here. */
  private void advance(Entry entry) {
    ServerLock grant = entry.grant;
    if (grant != null && entry.holder == null && entry.releasing == 0) {
      if (!entry.waiters.isEmpty() && grant.channel().isValid()) {
        Waiter next = entry.waiters.remove();
        entry.overdue.remove(next);
        next.hold = new LocalHold(grant, next.label);
        entry.holder = next.hold;
        monitor.then(next.acquisition::claimSettled);
      } else {
        entry.grant = null;
        release(entry, grant, null);
      }
    }
    LocalHold holder = entry.holder;
    if (holder != null && !entry.overdue.isEmpty()) {
      ThreadLocks owner = holder.owner;
      String who =
          owner == null
              ? "this node"
              : "thread " + Names.quote(owner.thread.getName()) + " of this node";
      refuseAll(
          entry,
          entry.overdue,
          Refusal.busy("it is held by " + who + " on connection " + holder.grant.channel().id()));
    }
    if (entry.serverWait != null && (holder != null || entry.waiters.isEmpty())) {
      entry.serverWait.cancel();
      entry.serverWait = null;
    }
    if (holder == null && !entry.asking && entry.releasing == 0) {
      if (entry.waiters.isEmpty()) {
        entries.remove(entry.name);
      } else if (entry.serverWait == null || !entry.overdue.isEmpty()) {
        ask(entry);
      }
    }
  }

  private void refuseAll(Entry entry, Collection<Waiter> claims, Refusal refusal) {
    for (Waiter claim : List.copyOf(claims)) {
      remove(entry, claim, refusal);
    }
  }

  private void ask(Entry entry) {
    entry.asking = true;
    entry.asks++;
    monitor.submit(
        here ->
            sessions
                .take(entry.name)
                .whenComplete(
                    (answer, error) ->
                        monitor.step(
                            () -> {
                              entry.asking = false;
                              if (error == null) {
                                answered(entry, answer);
                              } else {
                                failed(entry, SessionFailure.of(error));
                              }
                              advance(entry);
                            })));
  }

  private void answered(Entry entry, LockClient.Answer answer) {
    if (answer.grant() != null) {
      offer(entry, answer.grant());
    } else if (entry.grant == null && !sessions.isSpare(answer.holder())) {
      // Were it one of our waiting sessions, its grant would be on its way here. An unknown holder
      // may be one too, so the overdue ask again.
      if (answer.holder() != 0) {
        refuseAll(
            entry,
            entry.overdue.stream().filter(claim -> claim.freshAsk <= entry.asks).toList(),
            Refusal.busy(answer.holder()));
      }
      if (entry.serverWait == null && entry.waiters.size() > entry.overdue.size()) {
        entry.serverWait =
            sessions.waitFor(entry.name, entry.waiters.getLast().acquisition.deadline());
      }
    }
  }

  /** Patient waiters sit out an outage. Each attempt to connect paces the next ask. */
  private void failed(Entry entry, SessionFailure failure) {
    Refusal refusal = Refusal.unavailable(failure);
    switch (failure.kind()) {
      case REFUSED -> refuseAll(entry, entry.waiters, refusal);
      case LOST, UNREACHABLE -> refuseAll(entry, entry.overdue, refusal);
      case STATEMENT, DEADLOCK -> {
        if (!entry.waiters.isEmpty()) {
          remove(entry, entry.waiters.element(), refusal);
        }
      }
    }
  }

  private void offer(Entry entry, ServerLock grant) {
    if (entry.grant == null) {
      entry.grant = grant;
    } else {
      // One of the two is lost. A holder of the older one still keeps local waiters out.
      release(entry, grant, null);
    }
  }

  private void release(Entry entry, ServerLock grant, @Nullable LocalHold hold) {
    entry.releasing++;
    monitor.submit(
        here ->
            sessions
                .release(grant, here)
                .thenAccept(
                    intact ->
                        monitor.step(
                            () -> {
                              entry.releasing--;
                              if (hold != null) {
                                if (!intact) {
                                  hold.noteLoss(monitor, events);
                                }
                                monitor.after(() -> hold.released.complete(intact));
                              }
                              advance(entry);
                            })));
  }

  @Override
  public void granted(ServerWait wait, LockName name, ServerLock grant) {
    monitor.step(
        () -> {
          Entry entry = entries.computeIfAbsent(name, Entry::new);
          if (entry.serverWait == wait) {
            entry.serverWait = null;
          }
          offer(entry, grant);
          advance(entry);
        });
  }

  @Override
  public void waitFailed(ServerWait wait, LockName name, SessionFailure failure) {
    monitor.step(
        () -> {
          Entry entry = entries.get(name);
          if (entry != null && entry.serverWait == wait) {
            failed(entry, failure);
            advance(entry);
          }
        });
  }

  @Override
  public void poll(LockName name) {
    monitor.step(
        () -> {
          Entry entry = entries.get(name);
          if (entry != null && entry.serverWait != null && !entry.asking && entry.releasing == 0) {
            ask(entry);
          }
        });
  }

  @Override
  public CompletableFuture<?> ended(LeasedSession channel) {
    List<CompletableFuture<?>> atWork = new ArrayList<>();
    monitor.step(
        () -> {
          for (Entry entry : entries.values()) {
            LocalHold hold = entry.holder;
            if (hold != null && hold.grant.channel() == channel) {
              hold.noteLoss(monitor, events);
              if (!hold.sections.isEmpty()) {
                atWork.add(hold.released);
              }
            }
          }
        });
    return CompletableFuture.allOf(atWork.toArray(CompletableFuture<?>[]::new));
  }
}
