package io.github.namedlock.transactions;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.namedlock.support.App;
import io.github.namedlock.support.ServerTest;
import io.github.namedlock.transactions.JpaTransactionTest.Accounts;
import jakarta.persistence.EntityManagerFactory;
import javax.sql.DataSource;
import org.hibernate.SessionFactory;
import org.hibernate.StatelessSession;
import org.junit.jupiter.api.Test;
import org.springframework.orm.jpa.hibernate.SharedSessionCreator;
import org.springframework.transaction.support.TransactionTemplate;

/** Spring binds a stateless session to a thread in a holder that has no EntityManager. */
class StatelessSessionTest extends ServerTest {

  @Test
  void aLockIsTakenAndReleasedBesideOne() {
    outsider.createCounter();
    App node = app(Accounts.class).auto("HibernateJpa").with(ReadCommittedTest.ONE_LINE).start();
    StatelessSession session =
        SharedSessionCreator.createSharedStatelessSession(
            node.get(EntityManagerFactory.class).unwrap(SessionFactory.class));
    TransactionTemplate readOnly = node.secondManager(node.get(DataSource.class));
    readOnly.setReadOnly(true);
    readOnly.executeWithoutResult(
        status -> {
          assertThat(session.get(Account.class, 1).total).isZero();
          node.locks().run("counter", () -> assertThat(outsider.isFree("counter")).isFalse());
        });
    assertThat(outsider.isFree("counter")).isTrue();
  }
}
