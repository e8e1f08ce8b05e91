package io.github.namedlock.internal.observe;

import static java.util.Objects.requireNonNull;

import io.github.namedlock.LockHolder;
import io.github.namedlock.LockMode;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLockListener;
import io.github.namedlock.RunOutcome;
import io.github.namedlock.internal.core.LockEngine;
import io.github.namedlock.internal.jobs.JobRegistry;
import io.github.namedlock.internal.jobs.Schedule;
import io.github.namedlock.internal.leader.Leaders;
import io.github.namedlock.internal.tx.Locker;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.annotation.Endpoint;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;

/**
 * {@code /actuator/namedlocks}: this node's locks and jobs, and who holds a name in the cluster.
 */
@Endpoint(id = NamedLocksEndpoint.ID)
public final class NamedLocksEndpoint {
  public static final String ID = "namedlocks";

  /** This node. */
  public record Summary(
      LockHealth session,
      List<LockEngine.LockState> locks,
      List<JobState> jobs,
      List<Leaders.LeaderState> leaders) {}

  /** One schedule of a job. {@code running} is about this node. */
  public record JobState(
      String name,
      List<String> locks,
      String schedule,
      boolean running,
      @Nullable RunOutcome lastOutcome,
      @Nullable Instant lastDue,
      @Nullable Instant nextDue) {}

  /**
   * A name as the server knows it, and who has it.
   *
   * @param holder of an exclusive or write lock
   * @param permits the holder of each permit that is in use
   * @param readers each node that has readers
   */
  public record Lookup(
      String name,
      @Nullable LockHolder holder,
      List<LockHolder> permits,
      List<LockHolder> readers) {}

  /** A name with the prefix, as most locks are taken, and without. */
  public record Holders(Lookup prefixed, Lookup bare) {}

  private final Locker locker;
  private final JobRegistry jobs;

  public NamedLocksEndpoint(Locker locker, JobRegistry jobs) {
    this.locker = locker;
    this.jobs = jobs;
  }

  @ReadOperation
  public Summary summary() {
    LockEngine engine = locker.engine();
    return new Summary(
        LockHealth.of(engine.client()),
        engine.snapshot().stream()
            .sorted(Comparator.comparing(LockEngine.LockState::name))
            .toList(),
        jobs.schedules().stream().map(NamedLocksEndpoint::state).toList(),
        locker.leaders().snapshot());
  }

  private static JobState state(Schedule job) {
    NamedLockListener.RunEvent last = job.last();
    return new JobState(
        job.job().name(),
        job.lockNames(),
        job.timetable().key(),
        job.isRunning(),
        last == null ? null : last.outcome(),
        last == null ? null : last.due(),
        job.nextDue());
  }

  /** The name may have slashes. */
  @ReadOperation
  public Holders holders(@Selector(match = Selector.Match.ALL_REMAINING) String... name) {
    String whole = String.join("/", name);
    return new Holders(lookUp(whole, true), lookUp(whole, false));
  }

  private Lookup lookUp(String name, boolean prefixed) {
    LockOptions options = LockOptions.defaults().withPrefixed(prefixed);
    LockHolder holder = locker.holder(name, options).orElse(null);
    return new Lookup(
        requireNonNull(locker.engine().client().spelling()).of(name, prefixed).onServer(),
        holder,
        slotHolders(name, options.withPermits(LockOptions.MAX_PERMITS)),
        slotHolders(name, options.withMode(LockMode.READ)));
  }

  private List<LockHolder> slotHolders(String name, LockOptions options) {
    List<Long> ids = locker.holderIds(name, options);
    Map<Long, LockHolder> known = new HashMap<>();
    return ids.subList(0, ids.size() - 1).stream()
        .filter(id -> id != 0)
        .map(id -> known.computeIfAbsent(id, locker.engine().client()::describe))
        .toList();
  }
}
