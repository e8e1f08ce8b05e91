package io.github.namedlock.manual.examples;

import io.github.namedlock.HeldLock;
import io.github.namedlock.LockOptions;
import io.github.namedlock.NamedLocks;
import java.time.Duration;
import org.springframework.stereotype.Service;

@Service
public class Reports {
  private final NamedLocks locks;

  public Reports(NamedLocks locks) {
    this.locks = locks;
  }

  public void publishSummary() {
    try (HeldLock lock = locks.acquire("summary", Duration.ofSeconds(5))) {
      build();
      lock.assertHeld(); // before an effect that cannot be rolled back
      publish();
    }
  }

  public void rebuild(long id) {
    LockOptions options = LockOptions.defaults().withTimeout(Duration.ZERO).withLabel("report");
    locks.run("report:" + id, options, this::build);
  }

  private void build() {
    locks.assertHeld();
  }

  private void publish() {
    locks.assertHeld();
  }
}
