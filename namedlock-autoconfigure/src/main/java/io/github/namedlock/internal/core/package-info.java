/**
 * Who holds what inside this JVM: queues, re-entry, hand-over and interrupts. No SQL and no Spring.
 * One private monitor, the {@code LockTable}'s, guards all queues.
 */
@NullMarked
package io.github.namedlock.internal.core;

import org.jspecify.annotations.NullMarked;
