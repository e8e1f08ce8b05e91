package io.github.namedlock.contract;

import io.github.namedlock.support.App;
import org.junit.jupiter.api.Tag;

@Tag("any-server")
class InProcessContractTest extends LockContract {
  private App onlooker;

  @Override
  protected App node(String... properties) {
    return app(Work.class)
        .with(
            "spring.datasource.url=jdbc:h2:mem:" + database,
            "namedlock.mode=in-process",
            "namedlock.prefix=" + database + ":")
        .with(properties)
        .start();
  }

  @Override
  protected boolean isFree(String name) {
    if (onlooker == null) {
      onlooker = node();
    }
    return onlooker.locks().isFree(name);
  }
}
