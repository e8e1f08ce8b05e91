package io.github.namedlock.manual.examples;

import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceContext;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
public class TopUps {
  @PersistenceContext private EntityManager entities;
  private final Bank bank;

  public TopUps(Bank bank) {
    this.bank = bank;
  }

  @PostMapping("/accounts/{id}/top-up")
  public void topUp(@PathVariable int id) {
    Account account = entities.find(Account.class, id);
    if (account.getTotal() < 1000) {
      bank.deposit(id, 10); // finds the same object
    }
  }
}
