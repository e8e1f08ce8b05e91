package io.github.namedlock.manual.examples;

import io.github.namedlock.NamedLockListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

@Component
public class RunLog implements NamedLockListener {
  private static final Logger log = LoggerFactory.getLogger(RunLog.class);

  @Override
  public void runEnded(RunEvent event) {
    log.info("{} ended as {} after {}", event.job(), event.outcome(), event.duration());
  }
}
