package io.github.namedlock.tables;

class ServerRunsTest extends RunsContract {}
