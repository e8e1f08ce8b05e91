/** Elections: a thread for each, which waits for an exclusive lock and runs a task under it. */
@NullMarked
package io.github.namedlock.internal.leader;

import org.jspecify.annotations.NullMarked;
