package io.github.namedlock.internal.server;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/**
 * The only way in which the library logs. An appender can block, so all lines are written by one
 * thread that does nothing else. When that is far behind, new lines are dropped.
 */
public final class BackgroundLog {

  static final SerialExecutor WRITER =
      new SerialExecutor(work -> new LibraryThread(work, "namedlock-log"));

  private final Log log;

  public BackgroundLog(Class<?> source) {
    log = LogFactory.getLog(source);
  }

  /** Gives the lines that are waiting a moment to be written, as before the JVM exits. */
  public static void awaitWritten() {
    WRITER.awaitBacklog();
  }

  public boolean isDebugEnabled() {
    return log.isDebugEnabled();
  }

  public void debug(String line, @Nullable Throwable cause) {
    if (log.isDebugEnabled()) {
      WRITER.offer(() -> log.debug(line, cause));
    }
  }

  public void info(String line) {
    WRITER.offer(() -> log.info(line));
  }

  public void warn(String line) {
    warn(line, null);
  }

  public void warn(String line, @Nullable Throwable cause) {
    WRITER.offer(() -> log.warn(line, cause));
  }
}
