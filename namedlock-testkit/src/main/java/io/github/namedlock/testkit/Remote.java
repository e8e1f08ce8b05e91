package io.github.namedlock.testkit;

/** A server whose process is not ours. */
record Remote(String url, String user, String password, Runnable onClose) implements Server {
  @Override
  public void close() {
    onClose.run();
  }

  @Override
  public String toString() {
    return host() + ":" + port();
  }
}
