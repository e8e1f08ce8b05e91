/**
 * Who holds what inside this JVM: queues, re-entry, hand-over and interrupts. No SQL and no Spring.
 * One {@link io.github.namedlock.internal.core.Monitor} guards all its mutable state.
 */
@NullMarked
package io.github.namedlock.internal.core;

import org.jspecify.annotations.NullMarked;
