package io.github.namedlock;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Options for a job, which is a method with both {@code @Scheduled} and {@link MysqlNamedLock}. A
 * job needs no such annotation unless it needs one of these. Each may be a {@code "${property}"}.
 */
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
@Retention(RetentionPolicy.RUNTIME)
@Documented
public @interface NamedJob {

  /**
   * Tells this job from another with the same lock name and schedule. {@link NamedJobs} then knows
   * the job by it, and not by its lock name. Adding or changing it makes a new job.
   */
  String id() default "";

  /**
   * Splits each run into this many parts, up to 256, which spread over the nodes. The method is
   * called once for each, and finds its part in {@link JobRun#current()}. A part excludes only
   * itself, so the lock name cannot be used for anything else.
   */
  String partitions() default "1";

  /**
   * For a cron job, such as {@code "12h"}. After all nodes were down, the latest run that they
   * missed is made up if it is younger than this. Needs {@code namedlock.tables}.
   */
  String catchUp() default "";

  /**
   * How often a run is started before it is given up. One that threw, lost its lock or whose node
   * died is tried again, until a later run starts. The method's own {@code @Transactional}
   * transaction commits at most once over all attempts. More than 1 needs {@code namedlock.tables}.
   */
  String attempts() default "1";

  /** The pause before the second attempt. It doubles for each further one, up to a year. */
  String backoff() default "10s";
}
