package io.github.namedlock.assembly;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.namedlock.MysqlNamedLock;
import io.github.namedlock.NamedLockBusyException;
import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.transactions.Account;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.ComponentScan;
import org.springframework.context.annotation.FilterType;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.repository.Repository;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;

/** A Spring Data repository is a proxy of its own, on which its default methods run. */
class RepositoryTest extends ServerTest {

  interface Accounts extends Repository<Account, Integer> {
    @MysqlNamedLock(value = "a", timeout = "0")
    @Query("select a.total from Account a where a.id = 1")
    int total();

    @MysqlNamedLock(value = "a", timeout = "0")
    default int twice() {
      return 2 * total();
    }
  }

  interface Bypassing extends Accounts {
    default boolean isEmpty() {
      return total() == 0;
    }
  }

  @EnableJpaRepositories(
      considerNestedRepositories = true,
      excludeFilters =
          @ComponentScan.Filter(type = FilterType.ASSIGNABLE_TYPE, classes = Bypassing.class))
  static class Sound {}

  @EnableJpaRepositories(considerNestedRepositories = true)
  static class Unsound {}

  private App node(Class<?> repositories) {
    outsider.createCounter();
    return app(repositories)
        .auto("HibernateJpa")
        .bean(
            "entities",
            PersistenceManagedTypes.class,
            PersistenceManagedTypes.of(Account.class.getName()));
  }

  @Test
  void itsQueryAndDefaultMethodsAreLocked() {
    Accounts accounts = node(Sound.class).start().get(Accounts.class);
    assertThat(accounts.twice()).isZero();

    outsider.take("a");
    assertThatThrownBy(accounts::total).isInstanceOf(NamedLockBusyException.class);
    assertThatThrownBy(accounts::twice).isInstanceOf(NamedLockBusyException.class);
  }

  @Test
  void aDefaultMethodThatCallsALockedQueryIsRefused() {
    assertThat(
            NestedExceptionUtils.getMostSpecificCause(catchThrowable(node(Unsound.class)::start)))
        .hasMessageContainingAll(
            "Accounts.total()", "Bypassing.isEmpty calls it through this", "another bean")
        .hasMessageNotContaining("weaving");
  }
}
