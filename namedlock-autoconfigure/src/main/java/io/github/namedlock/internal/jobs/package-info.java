/**
 * Which node does a due run of a locked {@code @Scheduled} job. Nodes agree through helper names on
 * the server, with no leader. Optional tables add a row for each run.
 */
@NullMarked
package io.github.namedlock.internal.jobs;

import org.jspecify.annotations.NullMarked;
