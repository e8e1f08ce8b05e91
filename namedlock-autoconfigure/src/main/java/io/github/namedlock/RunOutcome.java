package io.github.namedlock;

/** What became of one run of a job, or of one part of it, on this node. */
public enum RunOutcome {
  /** The method ran here and returned. */
  RAN,
  /** The method threw. */
  FAILED,
  /** Another node took the run, or this node left it to the others. */
  ELSEWHERE,
  /** An earlier run had not ended. */
  STILL_RUNNING,
  /** This node took the run, but something else had its lock until the timeout. */
  BUSY,
  /** The server or its tables could not be reached for as long as the run could wait. */
  UNAVAILABLE,
  /** The lock was lost while the method ran. */
  LOST,
  /** The job is {@linkplain NamedJobs#pause paused}. */
  PAUSED
}
