/**
 * The public API: the {@link io.github.namedlock.MysqlNamedLock} annotation, the {@link
 * io.github.namedlock.NamedLocks} bean, and what they throw and report.
 */
@NullMarked
package io.github.namedlock;

import org.jspecify.annotations.NullMarked;
