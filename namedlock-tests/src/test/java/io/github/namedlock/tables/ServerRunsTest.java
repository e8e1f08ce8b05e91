package io.github.namedlock.tables;

import org.junit.jupiter.api.Tag;

@Tag("any-boot")
@Tag("slow")
class ServerRunsTest extends RunsContract {}
