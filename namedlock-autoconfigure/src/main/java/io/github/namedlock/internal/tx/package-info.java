/**
 * The one path from a caller to its locks, and how locks meet transactions: release after the
 * commit, the commit fence, and stale reads.
 */
@NullMarked
package io.github.namedlock.internal.tx;

import org.jspecify.annotations.NullMarked;
