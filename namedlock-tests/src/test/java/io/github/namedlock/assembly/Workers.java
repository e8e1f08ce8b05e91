package io.github.namedlock.assembly;

import io.github.namedlock.MysqlNamedLock;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.event.EventListener;
import org.springframework.scheduling.annotation.Scheduled;

/**
 * One bean class for each way to reach a locked method. They have only the JDK's interfaces in
 * common with their Kotlin twins: {@code run} is locked, and {@code accept} calls it from inside.
 */
final class Workers {

  private Workers() {}

  static class Direct implements Runnable, Consumer<Executor> {
    final Runnable body;

    @Autowired(required = false)
    Partner partner;

    Direct(Runnable body) {
      this.body = body;
    }

    @Override
    @MysqlNamedLock(value = "a", timeout = "0")
    public void run() {
      body.run();
    }

    @Override
    public void accept(Executor executor) {}
  }

  static class ViaThis extends Direct {
    ViaThis(Runnable body) {
      super(body);
    }

    @Override
    public void accept(Executor executor) {
      run();
    }
  }

  static class ViaLambda extends Direct {
    ViaLambda(Runnable body) {
      super(body);
    }

    @Override
    public void accept(Executor executor) {
      executor.execute(() -> run());
    }
  }

  static class ViaExecutor extends Direct {
    ViaExecutor(Runnable body) {
      super(body);
    }

    @Override
    public void accept(Executor executor) {
      executor.execute(this);
    }
  }

  static class ViaScheduler extends Direct {
    ViaScheduler(Runnable body) {
      super(body);
    }

    @Override
    @Scheduled(fixedRate = 100)
    @MysqlNamedLock(value = "a", timeout = "0")
    public void run() {
      body.run();
    }
  }

  static class ViaEvent extends Direct {
    ViaEvent(Runnable body) {
      super(body);
    }

    @Override
    @EventListener(Integer.class)
    @MysqlNamedLock(value = "a", timeout = "0")
    public void run() {
      body.run();
    }
  }

  /** Closes a circle with the worker. */
  static class Partner {
    @Autowired
    @Qualifier("worker")
    Runnable worker;
  }
}
