package io.github.namedlock.internal.tx;

import io.github.namedlock.internal.core.LocalHold;
import io.github.namedlock.internal.core.LockScope;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The locks that are kept for one transaction. Only that transaction's thread uses it. */
final class TransactionLocks {
  private final Set<LocalHold> holds = new HashSet<>();
  private final List<LockScope> extensions = new ArrayList<>();

  void keep(LockScope scope) {
    List<LocalHold> added = new ArrayList<>(scope.holds());
    added.removeIf(holds::contains);
    if (!added.isEmpty()) {
      scope.extend(added, extensions);
      holds.addAll(added);
    }
  }

  boolean isEmpty() {
    return extensions.isEmpty();
  }

  /** Reports no loss: one before the commit has met the fence, and one after it does no harm. */
  void release() {
    // First of all, and with no iterator, so that a full heap cannot leave them with the thread.
    for (int i = 0; i < extensions.size(); i++) {
      extensions.get(i).abandon();
    }
    extensions.forEach(extension -> extension.close(extensions.size() == 1));
    extensions.forEach(LockScope::awaitReleases);
    extensions.clear();
    holds.clear();
  }
}
