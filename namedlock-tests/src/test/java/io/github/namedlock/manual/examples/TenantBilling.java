package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class TenantBilling {
  @Transactional
  @MysqlNamedLock("billing:#{#tenant}")
  public void bill(String tenant) {}
}
