package io.github.namedlock.testkit;

/** A server that the user has named. */
record Remote(String url, String user, String password) implements Server {
  @Override
  public void close() {}

  @Override
  public String toString() {
    return host() + ":" + port();
  }
}
