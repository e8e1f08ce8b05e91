package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceContext;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Bank {
  @PersistenceContext private EntityManager entities;

  @Transactional
  @MysqlNamedLock("account:#{#id}")
  public void deposit(int id, int amount) {
    Account account = entities.find(Account.class, id);
    account.setTotal(account.getTotal() + amount);
  }
}
