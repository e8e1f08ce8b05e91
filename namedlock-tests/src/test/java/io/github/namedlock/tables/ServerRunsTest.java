package io.github.namedlock.tables;

import org.junit.jupiter.api.Tag;

@Tag("any-boot")
class ServerRunsTest extends RunsContract {}
