package io.github.namedlock.manual.examples;

import io.github.namedlock.HeldLock;
import io.github.namedlock.NamedLocks;
import org.springframework.stereotype.Service;

@Service
public class Exports {
  public interface Store {
    void write(String data, long token);
  }

  private final NamedLocks locks;

  public Exports(NamedLocks locks) {
    this.locks = locks;
  }

  public void export(Store store, String data) {
    try (HeldLock lock = locks.acquire("export")) {
      store.write(data, lock.token());
    }
  }
}
