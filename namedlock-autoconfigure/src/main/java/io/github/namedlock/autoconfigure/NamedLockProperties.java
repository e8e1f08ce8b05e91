package io.github.namedlock.autoconfigure;

import io.github.namedlock.internal.method.Durations;
import io.github.namedlock.internal.mysql.ConnectionSource;
import io.github.namedlock.internal.server.LockClient;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.boot.context.properties.source.UnboundElementsSourceFilter;
import org.springframework.boot.convert.ApplicationConversionService;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

/**
 * The {@code namedlock} properties.
 *
 * @param prefix Put in front of every lock name. Empty gives bare names. Defaults to the
 *     connection's database name and a colon.
 * @param timeout How long to wait for a lock. A bare number is seconds. Negative waits without
 *     limit.
 * @param lease How long the server keeps the locks of a silent node. Not a limit on how long a lock
 *     is held. From 3s to 24h.
 * @param maxConnections Most lock connections that this node opens. At least 3.
 * @param maxWaiters Most callers that wait for one name on this node. One more is refused as busy.
 * @param mode Where locks live. Use in-process only in tests.
 * @param allowStaleReads Whether locked work may use rows and entities that were read before the
 *     lock.
 * @param singleWriter Whether to accept a Galera or multi-primary cluster, because every client is
 *     routed to one member.
 * @param tables Whether there are tables for history, catch-up, attempts, pauses and tokens.
 * @param jobs How this node takes part in jobs.
 * @param datasource Where lock connections go, if not to the application's database.
 */
@ConfigurationProperties("namedlock")
public record NamedLockProperties(
    @Nullable String prefix,
    @DefaultValue("10s") Duration timeout,
    @DefaultValue("15s") Duration lease,
    @DefaultValue("8") int maxConnections,
    @DefaultValue("10000") int maxWaiters,
    @DefaultValue("mysql") Mode mode,
    @DefaultValue("false") boolean allowStaleReads,
    @DefaultValue("false") boolean singleWriter,
    @DefaultValue("none") TableMode tables,
    @DefaultValue Jobs jobs,
    @DefaultValue Datasource datasource) {

  /**
   * How this node takes part in jobs.
   *
   * @param claim Whether this node takes due runs. If not, it leaves them to the other nodes.
   * @param keepHistory How long the tables keep a run's row. Each job's latest stays. From 1h to
   *     36500d.
   */
  public record Jobs(
      @DefaultValue("true") boolean claim, @DefaultValue("30d") Duration keepHistory) {}

  /** Whether there are tables, and who creates them. */
  public enum TableMode {
    /** No tables. */
    NONE,
    /** Created at start-up if they are missing, after Flyway or Liquibase have run. */
    CREATE,
    /** Created by the application's own migrations, and checked at start-up. */
    EXISTING
  }

  /** Where locks live. */
  public enum Mode {
    /** On a MySQL or MariaDB server. */
    MYSQL,
    /** In this JVM alone. */
    IN_PROCESS
  }

  /**
   * Settings that replace those of the application's {@code DataSource}.
   *
   * @param url JDBC URL of the server for locks. Defaults to the application's.
   * @param username User for lock connections. Defaults to the application's.
   * @param password Password for lock connections. Defaults to the application's.
   */
  public record Datasource(
      @Nullable String url, @Nullable String username, @Nullable String password) {
    ConnectionSource.Login overrides() {
      return new ConnectionSource.Login(
          StringUtils.hasText(url) ? url.strip() : null,
          StringUtils.hasText(username) ? username.strip() : null,
          password);
    }

    @Override
    public String toString() {
      return "namedlock.datasource";
    }
  }

  /**
   * Binds with a binder of its own, because Boot's would trip over a stray space in a duration and
   * pass over a misspelt key.
   */
  static NamedLockProperties from(Environment environment) {
    ApplicationConversionService conversions = new ApplicationConversionService();
    conversions.addConverter(String.class, Duration.class, Durations::parse);
    conversions.addConverter(
        Number.class, Duration.class, number -> Durations.parse(number.toString()));
    NamedLockProperties properties =
        new Binder(
                ConfigurationPropertySources.get(environment),
                new PropertySourcesPlaceholdersResolver(environment),
                conversions)
            .bindOrCreate(
                "namedlock",
                Bindable.of(NamedLockProperties.class),
                new NoUnboundElementsBindHandler(
                    BindHandler.DEFAULT, new UnboundElementsSourceFilter()));
    properties.validate();
    return properties;
  }

  private void validate() {
    require(
        "lease",
        lease,
        lease.toSeconds() >= 3 && lease.compareTo(Duration.ofHours(24)) <= 0,
        "It must be from 3s, which leaves room for a late heartbeat, to 24h.");
    require(
        "max-connections",
        maxConnections,
        maxConnections >= LockClient.FEWEST_CONNECTIONS,
        "It must be at least 3: one to take locks, one to wait and one to find deadlocks.");
    require("max-waiters", maxWaiters, maxWaiters >= 1, "It must be at least 1.");
    require(
        "jobs.keep-history",
        jobs.keepHistory(),
        jobs.keepHistory().toHours() >= 1 && jobs.keepHistory().toDays() <= 36_500,
        "It must be from 1h to 36500d. A bare number is seconds.");
    String url = datasource.overrides().url();
    require(
        "datasource.url",
        "(not shown)",
        url == null || url.startsWith("jdbc:"),
        "It must be a JDBC URL, such as jdbc:mysql://host/database.");
  }

  private static void require(String property, Object value, boolean valid, String reason) {
    if (!valid) {
      throw new InvalidConfigurationPropertyValueException("namedlock." + property, value, reason);
    }
  }

  /** Space around a prefix is never meant, and would split a cluster in two without a sign. */
  @Nullable String strippedPrefix() {
    return prefix == null ? null : prefix.strip();
  }
}
