package io.github.namedlock.internal.page;

import java.util.List;
import java.util.Map;

/** Where the page learns of runs: from the tables, or else from what this node has done. */
interface RunSource {

  /** A job's timeline gets shorter once its runs have more parts than this. */
  int MOST_PARTS = 1024;

  /** The latest run may be going on, and then the one before it tells how the job is doing. */
  int FEWEST_RUNS = 2;

  /**
   * All parts of at least so many of each job's latest runs, in no order and perhaps without their
   * exceptions. A job with very many parts has fewer runs.
   */
  Map<ListedJob, List<PartView>> latest(List<ListedJob> jobs, int runs);

  /** The parts of one run, with their exceptions. It has none once it is no longer kept. */
  List<PartView> parts(ListedJob job, RunSpan run);

  /** The nodes that are at work on it. */
  List<String> runningOn(ListedJob job);

  boolean isPaused(ListedJob job);
}
