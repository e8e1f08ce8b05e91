package io.github.namedlock.tables;

import io.github.namedlock.support.App;
import org.junit.jupiter.api.Tag;

/** The server is there only for the jobs' own work. */
@Tag("any-server")
@Tag("any-boot")
@Tag("slow")
class InProcessRunsTest extends RunsContract {

  @Override
  App node(Class<?>... beans) {
    return super.node(beans)
        .with("namedlock.mode=in-process", "namedlock.prefix=" + database + ":");
  }
}
