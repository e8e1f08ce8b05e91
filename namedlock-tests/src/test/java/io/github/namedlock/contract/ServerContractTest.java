package io.github.namedlock.contract;

import io.github.namedlock.support.App;

class ServerContractTest extends LockContract {
  @Override
  protected App node(String... properties) {
    return app(Work.class).with(properties).start();
  }

  @Override
  protected boolean isFree(String name) {
    return outsider.isFree(name);
  }
}
