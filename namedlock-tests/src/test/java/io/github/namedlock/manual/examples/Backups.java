package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.stereotype.Service;

@Service
public class Backups {
  @MysqlNamedLock(value = "backup", timeout = "5", prefixed = false)
  public void backUp() {}
}
