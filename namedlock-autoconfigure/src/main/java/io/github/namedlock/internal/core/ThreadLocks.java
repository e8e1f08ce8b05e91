package io.github.namedlock.internal.core;

import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What one thread holds, and the interrupts that it is sent. Its own monitor guards both, and not
 * the table's, because {@link Thread#interrupt()} can block on the thread's file I/O.
 */
final class ThreadLocks {

  private static final class Attached {
    final List<LocalHold> holds;
    boolean interrupted;

    Attached(List<LocalHold> holds) {
      this.holds = holds;
    }
  }

  final Thread thread = Thread.currentThread();
  private final Map<LockUser, Attached> users = new HashMap<>(4);
  private int interruptedUsers;
  private boolean interruptIsOurs;

  synchronized void attach(LockUser user, List<LocalHold> holds) {
    interruptIsOurs &= !users.isEmpty();
    users.putIfAbsent(user, new Attached(holds));
    user.thread = thread;
  }

  /** Also clears the interrupt flag, unless someone else set it or an enclosing call wants it. */
  synchronized void detach(LockUser user) {
    user.thread = null;
    forget(user);
    if (interruptIsOurs && interruptedUsers == 0) {
      if (thread == Thread.currentThread()) {
        Thread.interrupted();
      }
      interruptIsOurs = false;
    }
  }

  /** Drops a user that has ended, and leaves the interrupt flag to its own {@link #detach}. */
  synchronized void forget(LockUser user) {
    Attached attached = users.remove(user);
    if (attached != null && attached.interrupted) {
      interruptedUsers--;
    }
  }

  /** Interrupts the thread, once for each user that is still attached. It needs no memory. */
  synchronized void interrupt(LockUser user) {
    Attached attached = users.get(user);
    if (attached != null && !attached.interrupted && !user.ended) {
      attached.interrupted = true;
      interruptedUsers++;
      if (!thread.isInterrupted()) {
        interruptIsOurs = true;
        thread.interrupt();
      }
    }
  }

  synchronized boolean holdsAny() {
    for (Map.Entry<LockUser, Attached> user : users.entrySet()) {
      if (!user.getKey().ended && !user.getValue().holds.isEmpty()) {
        return true;
      }
    }
    return false;
  }

  /** In the order of their names. */
  synchronized List<LocalHold> holds() {
    Map<LockName, LocalHold> holds = new TreeMap<>();
    users.forEach(
        (user, attached) -> {
          if (!user.ended) {
            attached.holds.forEach(hold -> holds.put(hold.serverLock().name(), hold));
          }
        });
    return new ArrayList<>(holds.values());
  }
}
