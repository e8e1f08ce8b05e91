package io.github.namedlock.internal.core;

import io.github.namedlock.NamedLockDeadlockException;
import io.github.namedlock.internal.server.LockName;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A call's names, split into those that its thread has already and those it must get.
 *
 * @param toCheck a lock that is new to the work, so that data read earlier may be stale, or null
 */
record Reentry(
    List<Hold> held, List<Map.Entry<LockName, String>> wanted, @Nullable LockName toCheck) {

  /** Called under the monitor. */
  static Reentry of(List<Map.Entry<LockName, String>> names, Owner owner, Predicate<Hold> known) {
    if (owner.holds.isEmpty()) {
      return new Reentry(List.of(), names, names.get(0).getKey());
    }
    List<Hold> held = new ArrayList<>();
    List<Map.Entry<LockName, String>> wanted = new ArrayList<>();
    LockName toCheck = null;
    for (Map.Entry<LockName, String> name : names) {
      Hold hold = owner.holds.get(name.getKey());
      if (hold == null) {
        wanted.add(name);
        toCheck = name.getKey();
        continue;
      }
      if (hold.isLost()) {
        throw hold.lostException("It cannot be re-entered: let the outer call end first.");
      }
      boolean keptForTransactionOnly =
          hold.sections.stream().allMatch(section -> section.passive || !section.isAttached());
      if (keptForTransactionOnly && !hold.sections.stream().allMatch(Section::isAttached)) {
        throw new NamedLockDeadlockException(
            "Deadlock on lock "
                + hold.name()
                + ": asynchronous work still has it, and it will then be kept until"
                + " this thread's transaction ends. Start that work outside the transaction.");
      }
      if (keptForTransactionOnly && !hold.checked && !known.test(hold)) {
        // A call that was exempt from the check left it with the transaction.
        toCheck = hold.name();
      }
      held.add(hold);
    }
    return new Reentry(held, wanted, toCheck);
  }
}
