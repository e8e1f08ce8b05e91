package io.github.namedlock.internal.server;

/**
 * Keeps a thread that is nearly out of stack away from what all threads share. An overflow inside a
 * {@code ReentrantLock}, such as a socket's or an executor's, can leave it locked for good.
 */
final class StackRoom {

  /** At least 6 KiB, however the method is compiled. It takes about 0.3 microseconds. */
  private static final int FRAMES = 400;

  private StackRoom() {}

  /** Throws {@link StackOverflowError} here, where it does no harm, if there is little room. */
  static void require() {
    descend(FRAMES);
  }

  static boolean exists() {
    try {
      require();
      return true;
    } catch (StackOverflowError e) {
      return false;
    }
  }

  private static void descend(int frames) {
    if (frames > 0) {
      descend(frames - 1);
    }
  }
}
