package io.github.namedlock.internal.tx;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.server.Names;
import java.util.Map;
import java.util.Set;

/**
 * Refuses a call for a name that the application is known to use in a way that it would not
 * exclude.
 */
public final class ReservedNames {

  /** A name as an annotation gives it. */
  public record PlainName(String text, boolean prefixed) {}

  private volatile Set<String> split = Set.of();
  private volatile Map<PlainName, LockKind> annotated = Map.of();

  ReservedNames() {}

  /** Gives it the live set of lock names whose jobs have partitions. */
  public void setSplit(Set<String> names) {
    split = names;
  }

  /** Gives it the live map of the names that annotations spell out in full, with their kinds. */
  public void setAnnotated(Map<PlainName, LockKind> names) {
    annotated = names;
  }

  void check(String name, LockOptions options) {
    if (!split.isEmpty() && split.contains(name)) {
      throw refusal(
          name,
          ", because it belongs to a job with partitions, whose parts each have a lock of their"
              + " own. Use another name, or run the job with NamedJobs.runNow.");
    }
    LockKind declared =
        annotated.isEmpty() ? null : annotated.get(new PlainName(name, options.prefixed()));
    if (declared != null && !declared.equals(LockKind.of(options))) {
      throw refusal(
          name,
          " as "
              + LockKind.of(options).describe()
              + ", because an annotation makes it "
              + declared.describe()
              + ". Use one kind for one name.");
    }
  }

  private static NamedLockException refusal(String name, String why) {
    return new NamedLockException(
        "Lock " + Names.quote(name) + " cannot be taken" + why, null, name);
  }
}
