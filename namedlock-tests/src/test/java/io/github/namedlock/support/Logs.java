package io.github.namedlock.support;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.AppenderBase;
import io.github.namedlock.internal.server.BackgroundLog;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.slf4j.LoggerFactory;

/** Everything that the library logs, down to DEBUG. A test that counts lines must be isolated. */
public final class Logs extends AppenderBase<ILoggingEvent> implements AutoCloseable {
  private final Logger logger = (Logger) LoggerFactory.getLogger("io.github.namedlock");
  private final Queue<String> lines = new ConcurrentLinkedQueue<>();

  public Logs() {
    start();
    logger.setLevel(Level.DEBUG);
    logger.addAppender(this);
  }

  @Override
  protected void append(ILoggingEvent event) {
    lines.add(
        event.getLevel()
            + " "
            + event.getFormattedMessage()
            + ThrowableProxyUtil.asString(event.getThrowableProxy()));
  }

  /** The lines that start with this, such as a level. */
  public List<String> lines(String start) {
    BackgroundLog.awaitWritten();
    return lines.stream().filter(line -> line.startsWith(start)).toList();
  }

  @Override
  public void close() {
    logger.detachAppender(this);
    logger.setLevel(Level.INFO);
  }
}
