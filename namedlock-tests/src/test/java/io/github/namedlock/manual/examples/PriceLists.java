package io.github.namedlock.manual.examples;

import io.github.namedlock.LockMode;
import io.github.namedlock.MysqlNamedLock;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class PriceLists {
  @MysqlNamedLock(value = "prices:#{#shop}", mode = LockMode.READ)
  public void exportPrices(long shop) {}

  @Transactional
  @MysqlNamedLock(value = "prices:#{#shop}", mode = LockMode.WRITE)
  public void importPrices(long shop) {}
}
