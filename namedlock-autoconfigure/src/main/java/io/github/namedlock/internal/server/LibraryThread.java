package io.github.namedlock.internal.server;

/**
 * A thread of the library's own. It keeps no JVM alive, and its stack is never deep. It inherits no
 * thread-locals, so a caller's transaction or tenant never reaches a lock connection.
 */
final class LibraryThread extends Thread {

  LibraryThread(Runnable work, String name) {
    super(null, work, name, 0, false);
    setDaemon(true);
  }
}
