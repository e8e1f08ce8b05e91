package io.github.namedlock.internal.tables;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.NamedLockException;
import io.github.namedlock.NamedLockUnavailableException;
import io.github.namedlock.internal.server.SessionFailure;
import io.github.namedlock.internal.server.Spelling;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A node's way to its tables, if it has any. It keeps everyone away from them until the
 * application's migrations have run, which may create them or refuse a database that is not empty.
 */
public final class OptionalTables {

  /** What to do about anything that needs tables and has none. */
  public static final String HOW_TO_GET =
      "Set namedlock.tables to create, or to existing if your own migrations create them.";

  /** For a node that has none. */
  public static final OptionalTables NONE =
      new OptionalTables(null, () -> {}, OptionalTables::noSpelling);

  private final @Nullable Tables tables;
  private final Runnable migrate;
  private final Supplier<Spelling> spelling;
  private volatile boolean migrated;

  /**
   * Opens nothing yet.
   *
   * @param migrate has the application's migrations run, unless they have
   * @param spelling connects if it has to
   */
  public OptionalTables(@Nullable Tables tables, Runnable migrate, Supplier<Spelling> spelling) {
    this.tables = tables;
    this.migrate = migrate;
    this.spelling = spelling;
  }

  private static Spelling noSpelling() {
    throw new IllegalStateException("There are no tables");
  }

  public boolean areOn() {
    return tables != null;
  }

  public boolean areReady() {
    return migrated;
  }

  /** Called on a thread of the application's, because it may create beans. */
  public Tables afterMigrations() {
    if (!migrated) {
      migrate.run();
      migrated = true;
    }
    return requireNonNull(tables);
  }

  /**
   * For the library's own threads.
   *
   * @throws SessionFailure while start-up has not got that far
   */
  public Tables get() {
    if (!migrated) {
      throw new SessionFailure(
          SessionFailure.Kind.UNREACHABLE, "the application is still starting");
    }
    return requireNonNull(tables);
  }

  /** The rules of the tables' server, which keys are made by. May block. */
  public Spelling spelling() {
    return spelling.get();
  }

  /** Does what a user has called a method for, and throws only the public exceptions. */
  public <T> T use(String method, Function<Tables, T> work) {
    if (tables == null) {
      throw new NamedLockException(method + " needs tables. " + HOW_TO_GET);
    }
    try {
      return work.apply(afterMigrations());
    } catch (SessionFailure failure) {
      throw new NamedLockUnavailableException(
          method + " failed: " + failure.reason() + ".", failure.getCause());
    }
  }

  public void disconnect() {
    if (tables != null) {
      tables.disconnect();
    }
  }
}
