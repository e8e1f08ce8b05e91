/**
 * How one node uses server sessions: names, batching, leases, waiting and deadlock probes. No SQL
 * and no Spring: a {@link io.github.namedlock.session.Session} speaks to the server.
 */
@NullMarked
package io.github.namedlock.session;

import org.jspecify.annotations.NullMarked;
