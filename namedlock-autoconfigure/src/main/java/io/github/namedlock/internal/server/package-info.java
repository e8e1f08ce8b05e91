/**
 * How one node uses server sessions: names, batching, leases, waiting and deadlock probes. No SQL
 * and no Spring: a {@link io.github.namedlock.internal.server.LockConnection} speaks to the server.
 */
@NullMarked
package io.github.namedlock.internal.server;

import org.jspecify.annotations.NullMarked;
