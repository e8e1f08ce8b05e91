package io.github.namedlock.internal.tx;

import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockException;
import io.github.namedlock.internal.core.LockKind;
import io.github.namedlock.internal.server.Names;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Refuses a call for a name that the application is known to use in a way that it would not
 * exclude.
 */
public final class ReservedNames {

  /** A name as an annotation gives it, but in lower case, because MySQL ignores case. */
  public record PlainName(String text, boolean prefixed) {
    public PlainName {
      text = text.toLowerCase(Locale.ROOT);
    }
  }

  private volatile Set<String> split = Set.of();
  private volatile Map<PlainName, LockKind> annotated = Map.of();

  ReservedNames() {}

  /** Gives it the live set of lock names whose jobs have partitions. */
  public void setSplit(Set<String> names) {
    split = names;
  }

  void setAnnotated(Map<PlainName, LockKind> names) {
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
