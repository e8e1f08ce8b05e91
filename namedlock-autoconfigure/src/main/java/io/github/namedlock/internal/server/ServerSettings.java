package io.github.namedlock.internal.server;

import java.util.function.Supplier;

/**
 * How a node reaches its server.
 *
 * @param node gives the name by which other nodes know this one, and may block
 */
public record ServerSettings(
    LockConnection.Factory factory, Lease lease, int maxConnections, Supplier<String> node) {}
