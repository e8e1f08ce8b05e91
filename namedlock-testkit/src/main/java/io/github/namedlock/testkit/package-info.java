/**
 * Throwaway database servers, a faulty network and child JVMs. Shared by the tests, the demo and
 * the benchmarks, and never published.
 */
@NullMarked
package io.github.namedlock.testkit;

import org.jspecify.annotations.NullMarked;
