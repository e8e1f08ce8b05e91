package io.github.namedlock.manual.examples;

import io.github.namedlock.MysqlNamedLock;
import org.springframework.r2dbc.core.DatabaseClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;
import reactor.core.publisher.Mono;

@Service
public class ReactiveStock {
  private final DatabaseClient database;

  public ReactiveStock(DatabaseClient database) {
    this.database = database;
  }

  @Transactional
  @MysqlNamedLock("stock:#{#item}")
  public Mono<Void> reserve(long item) {
    return database
        .sql("UPDATE stock SET quantity = quantity - 1 WHERE item = :item")
        .bind("item", item)
        .then();
  }
}
