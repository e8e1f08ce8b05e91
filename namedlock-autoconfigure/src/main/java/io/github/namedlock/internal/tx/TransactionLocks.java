package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockScope;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** The locks that are kept for one transaction. Only that transaction's thread uses it. */
final class TransactionLocks {
  private final Set<LocalHold> holds = new HashSet<>();
  private final List<LockScope> extensions = new ArrayList<>();

  void keep(LockScope section) {
    List<LocalHold> added = new ArrayList<>(section.holds());
    added.removeIf(holds::contains);
    if (holds.addAll(added)) {
      extensions.add(section.extend(added));
    }
  }

  boolean isEmpty() {
    return holds.isEmpty();
  }

  /** Reports no loss: one before the commit has met the fence, and one after it does no harm. */
  void release() {
    boolean alone = extensions.size() == 1;
    List<CompletableFuture<?>> releases = new ArrayList<>();
    extensions.forEach(extension -> releases.add(extension.close(alone)));
    extensions.clear();
    holds.clear();
    releases.forEach(CompletableFuture::join);
  }
}
