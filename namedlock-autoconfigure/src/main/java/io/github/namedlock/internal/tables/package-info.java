/**
 * The optional tables: what they hold, and how a run's row may change. The SQL is in {@code mysql}.
 */
@NullMarked
package io.github.namedlock.internal.tables;

import org.jspecify.annotations.NullMarked;
