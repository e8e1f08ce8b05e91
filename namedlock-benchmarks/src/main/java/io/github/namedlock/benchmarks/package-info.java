/**
 * The product and its peers, side by side. {@link io.github.namedlock.benchmarks.Report} starts the
 * servers and runs each measurement in a JVM of its own.
 */
@NullMarked
package io.github.namedlock.benchmarks;

import org.jspecify.annotations.NullMarked;
