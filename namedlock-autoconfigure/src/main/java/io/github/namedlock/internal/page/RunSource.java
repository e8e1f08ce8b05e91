package io.github.namedlock.internal.page;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Where the page learns of runs: from the tables, or else from what this node has done. */
interface RunSource {

  /** The most parts to read or keep for one job, however it is split. */
  int MOST_PARTS = 1024;

  /**
   * The parts of at least so many of each job's latest runs, in no order and perhaps without their
   * exceptions. A job with very many parts has fewer runs.
   */
  Map<ListedJob, List<PartView>> latest(List<ListedJob> jobs, int runs);

  /** The parts of one run, with their exceptions. */
  List<PartView> parts(ListedJob job, Instant due);

  /** The nodes that are at work on it. */
  List<String> runningOn(ListedJob job);

  boolean isPaused(ListedJob job);
}
