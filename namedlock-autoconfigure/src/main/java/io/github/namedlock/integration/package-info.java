/** Spring Integration's {@code LockRegistry} on top of named locks. That dependency is optional. */
@NullMarked
package io.github.namedlock.integration;

import org.jspecify.annotations.NullMarked;
